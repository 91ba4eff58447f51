"""Finding a secret by what stands before it: a label, a command's option or a column's heading.

The text around a value says how sure it is that a value stands there at all (``Place``), and
``secret_values`` judges the value. Each label is followed for a bounded stretch, so the time is
linear in the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memsync.notes.secret_shapes import Span
from memsync.notes.secret_values import Place, is_basic_login, is_key, is_password, is_token

PASSWORD, TOKEN, KEY, LOGIN = "password", "token", "key", "login"

_ENGLISH_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw", "psk")
_OTHER_PASSWORDS = (
    *("passwort", "kennwort", "wachtwoord"),
    *("lösenord", "lösenordet", "passord", "adgangskode", "salasana"),
    *("mot de passe", "mdp", "contraseña", "contrasena", "clave", "senha", "parola", "şifre"),
    *("heslo", "hasło", "haslo", "jelszó", "пароль", "kata sandi", "mật khẩu"),
    *("密码", "密碼", "口令", "パスワード", "비밀번호", "암호", "סיסמה", "كلمة المرور", "पासवर्ड"),
)
_TOKENS = ("token", "secret", "secreto", "jeton", "токен", "密钥", "令牌", "トークン", "토큰")
_KEYS = ("key", "auth", "credential", "schlüssel", "clé", "chave", "klíč", "ключ", "キー")
LABELS = {
    **dict.fromkeys(_ENGLISH_PASSWORDS + _OTHER_PASSWORDS, PASSWORD),
    **dict.fromkeys(_TOKENS, TOKEN),
    **dict.fromkeys(_KEYS, KEY),
    **dict.fromkeys(("login", "log in", "sign in", "credentials", "creds", "account"), LOGIN),
}
# The word before a label can change what it means.
_KEYS_THAT_ARE_TOKENS = {"api", "access", "secret", "private", "master", "encryption", "license"}
_KEYS_THAT_ARE_PASSWORDS = r"(?i)\b(?:wi-?fi|wlan|wireless|wpa\d?|wep|pre-?shared)[ _-]\Z"
_NOT_SECRET_AFTER = {
    "key": {
        *("public", "pub", "publishable", "site", "host", "gpg", "pgp", "cache", "idempotency"),
        *("primary", "foreign", "partition", "sort", "object", "row", "project", "issue", "dedup"),
    },
    "token": {"page", "next", "continuation", "design", "color", "css", "eos", "bos", "pad"},
    "secret": {"existing", "pull"},
    "pass": {"first", "second", "single", "multi", "render", "by", "low", "high"},
}

# Latin, Greek and Cyrillic, without quotes. Chinese goes on after a value without a space.
_BARE = r"[!#-&(-_a-~£§À-\u052f€…•]"
_LONGEST_JUDGED = 200
_VALUE = (
    rf"""\*{{0,20}}+(?:\\?(?P<quote>["'`“‘«「])(?P<quoted>[^\n]{{1,{_LONGEST_JUDGED}}}?)"""
    rf"""\\?(?:(?P=quote)|[”’»」])|\\?["'`]?(?P<bare>{_BARE}{{1,{_LONGEST_JUDGED}}}+))"""
)
_END_OF_BARE = r"[&;,][\w .-]{1,30}=|&amp;|</|<br|\\[nr]|\]\]>"

_VARIANT = r"(?:[_.-]?(?:prod|production|staging|dev|test|live|old|new|base|value|admin|\d\d?))?"
_CLOSE = r"""[\\"'`*_\]]{0,4}+"""
_IS = (
    r"(?:is|was|are|should be|must be|remains|becomes|to"
    r"|ist|lautet|est|es|é|è|je|jest|är|er|это|[-–—→]|->)"
)
_OF = r"(?:for|of|on|to|in|at|from|für|fürs|des|de|del|du|do|da|pour|para|per|pro|voor|для|от)"
_ASIDE = (
    rf"(?: ?\([^()\n]{{1,40}}\)| {_OF}(?: [^\s,;]{{1,60}}?(?<!\.)){{1,5}}?)?{_CLOSE}"
    r"(?: (?:has been|was|is|got))?(?: (?:set|reset|changed|rotated|updated|defaults))?"
)
_CHANGED = r"(?i)\b(?:set|reset|change[ds]?|rotated?|updated?|defaults?)\b"
# What may stand between a label and its value, in lower case. ``_place`` reads the group's name.
_SEPARATOR = (
    rf"{_VARIANT}(?![a-z0-9]){_CLOSE}(?:"
    r"(?P<equals>=(?![=>\s]))"
    r"|(?P<element>>(?:<!\[cdata\[)?(?=[^<\n]{1,200}(?:</|\]\]>)))"
    r"""|(?P<pair>,?\s{1,40}["']?value["']? ?[:=] ?)"""
    r"|(?P<below>[ \t]?[:：]\**+[ \t]?[|>]?-?\r?\n\s{0,40}(?:```\w{0,10}\s{1,40})?)"
    r"|(?P<assigns>(?:: ?str(?:ing)?)?[ \t]{0,40}+(?::=|=>|\?=|[:=：])\**+[ \t]{0,40}+)"
    rf"|(?P<says>{_ASIDE}(?: {_IS}(?: now| still| just| always| currently)?:? | ?[:=：]\**+ ?)"
    r"|(?<=')s |’s |, (?:it|which)(?: is|['’]s) | ?(?:是|为|為|は|는|은)[:： ]?)"
    r"""|(?P<beside>[ \t]{0,40}+\|[ \t]{0,40}+|[ \t]{1,8}+|(?:, ?|\()(?=["']))"""
    r")"
)
_USER_THEN_SEPARATOR = (
    rf"{_CLOSE}(?: (?:for|to|on|at)(?: \S{{1,40}}?){{1,3}}?)?(?::\**|=| is| are| as| with)? ?"
    r"""["'`*]{0,2}[\w.@+-]{2,60}+["'`*]{0,2}(?: / |/|:(?!//))"""
)

# These announce a value that stands further on. All are matched against lower case.
_PASSWORD_WORD = r"pass(?:word|phrase|code)s?"
_HEADING = (
    rf"(?<![\w/-])(?:(?P<password>{_PASSWORD_WORD})|(?P<token>token|api key)s?"
    r"|credentials|creds|logins?|accounts|account(?! for)|secrets?)"
    rf"(?: {_OF} [^:\n]{{1,80}}?)?(?: \([^()\n]{{1,60}}\))?(?: is| are)?[*_]{{0,2}}"
    r"(?:(?P<colon>:)[*_]{0,2}(?!\S)|[ \t\r]{0,8}$)"
)
_SENTENCE = (
    rf"\b{_PASSWORD_WORD}(?=,|\s{{1,8}}(?:\(|(?:{_OF}|that|which|i|we|you|they|is|are|was)\b))"
    r"(?:,[^,]{1,80},|\s\([^()]{1,60}\)|\s{1,8}+(?!(?:is|are|was|and|but)\b)[^\s,;]{1,60}+(?<![.:]))"
    r"{0,16}+\s{1,8}+(?:is|are|was)(?:\s(?:now|still|just|always|currently))?:?\s{1,8}+"
)
_USER_AND_SLASH = (
    r"(?:\b[ul]/p:? |(?::\d{2,5}|://[^\s:]{1,100}+|\.(?:com|io|net|org|internal|local))[`/]? \()"
    r"`?[\w.@+-]{2,60}+`? ?/ ?|(?:\(|[,:] )`?(?:admin|root)/"
)
_PIN = (
    rf"\bpin(?: code| number)?(?: {_OF}(?: \w{{1,20}}){{1,4}}?)?\**(?::| is| ?=)[ *`\"']{{0,6}}"
    r"(\d{4,8})(?![\w-]|[.,:/]\d)"
)
_BULLET = r"[ \t>]{0,12}+(?:(?:[-*+]|\d\d?[.)]) )?"
_ITEM_NAME = r"[^:=|\n]{1,60}?(?::(?!//)\**[ \t]*| ?= ?| (?:/|[-–—→]|->) | \(| ?\| *)"
_END_OF_ITEM = r"""[*`"')|. \t\r]{0,12}(?:\Z|[,;]|(?<= )[(#–—-])"""
_NAMES_NO_SECRET = (
    r"(?<![a-z])(?:user ?name|user|login|e?mail|host(?:name)?|url"
    r"|server|database|name|id|ssid|network|owner|team|profile|role|project"
    r"|bucket|vault|item|region|provider|version|commit|library|algorithm|hash\w{0,20}|fingerprint)"
    r"\W*\Z"
)
_LINES_UNDER_A_HEADING = 20
_LONGEST_ITEM = 300


class Option(NamedTuple):
    """A secret follows what ``pattern`` matches. The pattern contains one of the ``marks``."""

    marks: tuple[str, ...]
    pattern: str
    kind: str = PASSWORD
    place: Place = Place.ARGUMENT


_ARGUMENTS = r"\b(?:[^\n`|\\]|\\\r?+\n?+){0,300}?[ \t]"
_USER = r"""["']?[^\s:"'`]{0,80}+"""
COMMANDS = (
    Option(("mysql", "mariadb"), rf"\b(?:mysql|mariadb)[a-z]{{0,6}}{_ARGUMENTS}(?-i:-p)"),
    Option(("sshpass",), r"\bsshpass(?: -v)? -p ?"),
    Option(("-cli",), rf"\b(?:redis|valkey)-cli{_ARGUMENTS}(?:-a|--pass|auth) "),
    Option((" login",), rf"\b[a-z]{{2,10}} login{_ARGUMENTS}-p[ =]"),
    Option(("mongo",), rf"\bmongo(?:sh|dump|restore|export|import)?{_ARGUMENTS}-p "),
    Option(("sqlcmd", "mosquitto_"), rf"\b(?:sqlcmd|mosquitto_[ps]ub){_ARGUMENTS}(?-i:-P) ?"),
    Option(("ipmitool", "zip "), rf"\b(?:ipmitool|zip|unzip){_ARGUMENTS}(?-i:-P) "),
    Option(("7z", "rar "), rf"\b(?:7z[az]?|rar|unrar) [axet]{_ARGUMENTS}-p"),
    Option(("ldap",), rf"\bldap[a-z]{{3,6}}{_ARGUMENTS}(?-i:-w) "),
    Option(("ssh-keygen",), rf"\bssh-keygen{_ARGUMENTS}(?-i:-[NP]) "),
    Option(("curl",), rf"\bcurl{_ARGUMENTS}(?:-[a-z]{{0,4}}u ?|--(?:proxy-)?user[ =]){_USER}:"),
    Option(("curl",), rf"\bcurl{_ARGUMENTS}-u (?=[\w-]{{16,200}}+:\s)", KEY),
    Option((" -a ", "--auth"), rf"\b(?:https?|xh) (?:\S{{1,200}} )?(?:-a|--auth)[ =]{_USER}:"),
    Option(("smbclient",), rf"\bsmbclient{_ARGUMENTS}-U ?[^\s%]{{1,80}}+%"),
    Option(("lftp",), rf"\blftp{_ARGUMENTS}-u [^\s,]{{1,80}}+,"),
    Option(("net use",), r"\bnet use [^\n]{1,200}?/user:\S{1,80} "),
    Option(("secret set",), rf"\bgh secret set{_ARGUMENTS}(?:-b|--body)[ =]", TOKEN),
    Option((" / ",), r"(?:\badmin|\broot|@[\w.-]{3,60}+)[`*]{0,2} / ", place=Place.PROSE),
    Option(("sonar",), r"sonar[._]?login ?[=:] ?", KEY),
    Option(("sqlplus",), r"\bsqlplus (?:-\w )?\w{1,40}/"),
    Option(
        ("htpasswd",), r"\bhtpasswd -(?=\w{0,4}b)(?:\w{0,4}n\w{0,4}|\w{1,5} \S{1,200}) \S{1,80} "
    ),
    Option(("rabbitmqctl",), r"\brabbitmqctl (?:add_user|change_password) \S{1,80} "),
    Option((" pass:",), r"-(?:pass(?:in|out|word)?) pass:"),
    Option(("pass ", "masterauth"), r"(?:-storepass|-keypass|\brequirepass|\bmasterauth) "),
    Option(
        ("sudo -s", "-stdin"),
        r"\becho (?:-n )?(?=\S{1,200} ?\| ?(?:sudo (?-i:-S)|[^\n]{1,200}?--password-stdin))",
    ),
    Option(("chpasswd",), rf"\becho {_USER}:(?=\S{{1,200}} ?\| ?(?:sudo )?chpasswd)"),
    Option(("-asplaintext",), r"\bConvertTo-SecureString (?:-String )?"),
    Option(("identified ",), r"\bidentified (?:with \w{1,40} by (?=['\"])|by (?=['\"])|(?-i:BY) )"),
    Option(
        ("password '",), r"(?:\b(?:with|encrypted|login|(?:user|role) \S{1,60}) password) (?=')"
    ),
    Option(
        ("machine",),
        r"\bmachine \S{1,200}\s{1,20}(?:login \S{1,80}\s{1,20})?password[ \t]{1,20}",
    ),
    Option((":5432:",), r":5432:[\w*-]{1,64}:[\w-]{1,64}:"),
    Option(("@tcp(",), r"\b\w{1,40}:(?=\S{1,100}@tcp\()"),
    Option(("auth",), r"""\b(?:auth=|BasicAuth)\(["'][^\s"']{1,80}["'], ?(?=["'])"""),
    Option(("bearer ",), r"\bbearer ", TOKEN, Place.PROSE),
    Option(
        ("authorization",),
        rf"""\bauthorization{_CLOSE} ?[:=,][\\"'`* ]{{0,5}}(?:(?!bearer|basic)[a-z-]{{3,12}} )?""",
        TOKEN,
        Place.PROSE,
    ),
    Option(("basic ",), r"\bbasic ", LOGIN),
    Option(("cookie",), r"\bcookie: (?:[^\n]{1,200}?; )??[\w.-]{0,40}(?:sess|sid)\w{0,10}=", KEY),
    Option(("_session=", "sig=", "signature="), r"(?:_session|[?&]sig|-Amz-Signature)=", KEY),
)


class Value(NamedTuple):
    start: int
    end: int
    text: str
    """Only the start, if it is longer than ``_LONGEST_JUDGED``."""
    quote: str
    is_last: bool
    """Nothing follows it in its line or sentence."""


def labelled(text: str) -> Iterator[Span]:
    lowered = _lowered(text)
    if not any(label in lowered for label in LABELS):
        return
    done = 0
    for label in re.finditer("|".join(sorted(LABELS, key=len, reverse=True)), lowered):
        if label.start() >= done and (span := _after_label(text, lowered, label)):
            done = span[1]
            yield span
    if " the " in lowered:
        yield from _before_label(text)


def in_commands(text: str) -> Iterator[Span]:
    """Those in command lines, headers, SQL and files such as ``.netrc``."""
    lowered = _lowered(text)
    for marks, pattern, kind, place in COMMANDS:
        if not any(mark in lowered for mark in marks):
            continue
        done = 0
        for match in re.finditer(pattern, text, re.IGNORECASE):
            if match.end() < done or not (value := _value_at(text, match.end())):
                continue
            if is_basic_login(value.text) if kind == LOGIN else _is_secret(kind, value, place):
                _, done, _ = span = _span(text, value, kind)
                yield span


def in_tables(text: str) -> Iterator[Span]:
    """Those in a column of a Markdown table whose heading ends in a label."""
    if "|" not in text:
        return
    kinds: dict[int, str] = {}
    above = ""
    for row in re.finditer(r"(?m)^.*", text):
        if "|" not in row[0]:
            kinds = {}
        elif not row[0].strip("|-: \t\r"):
            headings = enumerate(above.split("|"))
            kinds = {column: kind for column, name in headings if (kind := _kind_of_heading(name))}
        elif kinds:
            start = row.start()
            for column, cell in enumerate(row[0].split("|")):
                value = _value_at(text, start + len(cell) - len(cell.lstrip()), start + len(cell))
                if value and column in kinds and _is_secret(kinds[column], value, Place.PROSE):
                    yield _span(text, value, kinds[column])
                start += len(cell) + 1
        above = row[0]


def announced(text: str) -> Iterator[Span]:
    """Those that stand apart from their label: further on in the sentence, or in a list."""
    lowered = _lowered(text)
    if any(
        mark in lowered for mark in ("pass", "token", "key", "cred", "login", "account", "secret")
    ):
        yield from _under_headings(text, lowered)
    for mark, pattern in (("pass", _SENTENCE), ("/", _USER_AND_SLASH)):
        if mark not in lowered:
            continue
        for match in re.finditer(pattern, lowered):
            value = _value_at(text, match.end())
            if value and "/" not in value.text and is_password(value.text, Place.NEARBY):
                yield value.start, value.end, PASSWORD
    if "pin" in lowered:
        for match in re.finditer(_PIN, lowered):
            yield *match.span(1), PASSWORD


def _under_headings(text: str, lowered: str) -> Iterator[Span]:
    """A heading is one of Markdown's, a line of a few words, or what ends in a colon."""
    kind, lines_left, is_first, is_section = PASSWORD, 0, False, False
    for line in re.finditer(r"(?m)^[^\S\n]*+\S.*", lowered):
        start, end = line.span()
        if line[0].lstrip().startswith(("```", "~~~")) or not line[0].strip("-=|: \t\r"):
            continue
        if lines_left:
            lines_left -= 1
            # Alone under its label, a password is as sure as one after "the password is".
            place = Place.PROSE if is_first and kind == PASSWORD else Place.NEARBY
            yield from _item(text, start, end, kind, place)
            is_first = False
            is_prose = re.match(r"[a-z][^:=|/]* [^:=|/]*$", line[0][:_LONGEST_ITEM])
            if re.match(r"#+ ", line[0]) or (is_prose and not is_section):
                lines_left = 0
        if not (heading := re.search(_HEADING, line[0])):
            continue
        announces = PASSWORD if heading["password"] else KEY if heading["token"] else LOGIN
        if line[0][heading.end() :].strip():
            if announces == PASSWORD:
                yield from _items_in_line(text, start + heading.end(), end)
        elif heading["colon"] or line[0].startswith(("#", "**")) or len(line[0].split()) <= 3:
            kind, lines_left, is_first = announces, _LINES_UNDER_A_HEADING, True
            is_section = line[0].startswith("#")


def _item(text: str, start: int, end: int, kind: str, place_if_alone: Place) -> Iterator[Span]:
    """The secret in a line that is a value, or a name and a value."""
    bullet = re.compile(_BULLET + r"(?:\| *)?").match(text, start, end)
    if not bullet or end - start > _LONGEST_ITEM:
        return
    position, place = bullet.end(), place_if_alone
    if name := re.compile(_ITEM_NAME).match(text, position, end):
        if re.search(_NAMES_NO_SECRET, name[0].lower()) and "/" not in name[0]:
            return
        if span := _ending_an_item(text, name.end(), end, kind, Place.NEARBY):
            yield span
            return
        if name[0].endswith((": ", "| ")):
            return
        place = Place.NEARBY
    if span := _ending_an_item(text, position, end, kind, place):
        yield span


def _items_in_line(text: str, start: int, end: int) -> Iterator[Span]:
    """The passwords in ``staging …, prod …``."""
    names = re.compile(r"(?:(?<=[:*,;])| and) (?=((?:[\w.@-]{1,40}+(?::? |=))?))")
    for name in names.finditer(text, start, min(end, start + _LONGEST_ITEM)):
        if re.search(_NAMES_NO_SECRET, name[1].lower()):
            continue
        if span := _ending_an_item(text, name.end(1), end, PASSWORD, Place.NEARBY):
            yield span


def _ending_an_item(text: str, start: int, end: int, kind: str, place: Place) -> Span | None:
    value = _value_at(text, start, end)
    if not value or not re.compile(_END_OF_ITEM).match(text, value.end, end):
        return None
    if not _is_secret(PASSWORD if kind == LOGIN else kind, value, place):
        return None
    return value.start, value.end, TOKEN if kind == KEY else PASSWORD


def _kind_of_heading(heading: str) -> str | None:
    *before, label = ["", *re.findall(r"[^\W_]+", heading.lower().replace("apikey", "api key"))]
    kind = LABELS.get(label)
    if kind in (None, LOGIN) or label == "pass" or before[-1] in _NOT_SECRET_AFTER.get(label, ()):
        return None
    return PASSWORD if kind == PASSWORD else KEY


def _after_label(text: str, lowered: str, label: re.Match[str]) -> Span | None:
    before = text[max(label.start() - 80, 0) : label.start()]
    kind = _kind_of_label(label[0], before, text[label.start()])
    if (
        kind == PASSWORD
        and before.endswith("/")
        and (span := _after_user(text, lowered, label.end()))
    ):
        return span  # "user/password: admin / …"
    if kind == LOGIN:
        return _after_user(text, lowered, label.end()) or _after_separator(
            text, lowered, label, before, KEY if label[0].startswith("cred") else None
        )
    return _after_separator(text, lowered, label, before, kind)


def _kind_of_label(label: str, before: str, initial: str) -> str | None:
    found = re.search(r"([A-Z]?[a-z]{1,20}|[A-Z]{1,20})[ _.-]?\Z", before[-20:])
    qualifier = found[1].lower() if found else ""
    if qualifier in _NOT_SECRET_AFTER.get(label, ()):
        return None
    if label == "key" and re.search(_KEYS_THAT_ARE_PASSWORDS, before[-20:]):
        return PASSWORD
    if label == "pass":  # more often a verb, unless it ends a name or follows a user
        ends_name = re.search(r"\w[_.-]\Z", before) or (before[-1:].isalpha() and initial == "P")
        if not (ends_name or re.search(r"(?i)user|login|admin|mail|@", before)):
            return None
    return TOKEN if label == "key" and qualifier in _KEYS_THAT_ARE_TOKENS else LABELS[label]


def _after_separator(
    text: str, lowered: str, label: re.Match[str], before: str, kind: str | None
) -> Span | None:
    separator = re.compile(_SEPARATOR).match(lowered, label.end()) if kind else None
    value = _value_at(text, separator.end()) if separator else None
    if not (kind and separator and value):
        return None
    is_english_to = separator[0].endswith(" to ") and label[0] not in _OTHER_PASSWORDS
    if is_english_to and not re.search(_CHANGED, before[-40:] + separator[0]):
        return None  # "copy the password to web01"
    if separator["beside"] and re.search(r"[$%<{]\w*\Z", before):
        return None  # the label ends a variable, and the next argument follows
    if separator["below"] and not value.is_last:
        return None
    place = _place(separator, value, before)
    if label[0] in _OTHER_PASSWORDS and place is Place.ALONE and not value.quote:
        place = Place.PROSE  # only English words can be told from passwords
    if value.text.lower() in LABELS:
        return None  # a translation
    if kind == TOKEN and separator["beside"] and place is not Place.ARGUMENT:
        is_secret = is_key(value.text)
    else:
        is_secret = _is_secret(kind, value, place)
    if not is_secret or _is_also_the_user(text, value):
        return None
    return _span(text, value, kind)


def _place(separator: re.Match[str], value: Value, before: str) -> Place:
    form = separator.lastgroup
    if form in ("equals", "element", "pair"):
        return Place.LITERAL
    if form == "assigns" and value.quote in ('"', "'"):
        return Place.LITERAL
    if form == "assigns" and value.is_last and not value.quote and re.search(r"\w_\Z", before):
        return Place.ARGUMENT
    if form == "beside":
        if re.search(r"(?:(?<![\w-])--|\bENV |\bsetx )[\w-]*\Z", before):
            return Place.ARGUMENT
        if not re.search(r"(?i)\b(?:with|using|and)(?: the)? \Z", before):
            return Place.PROSE
        return Place.ARGUMENT if value.quote else Place.PROSE
    if form == "below":
        return Place.PROSE
    is_stated = form == "assigns" or re.search(r"(?::\**|\bis|\bnow|set to) ?\Z", separator[0])
    if is_stated and (value.quote or value.is_last):
        return Place.ALONE
    return Place.PROSE


def _after_user(text: str, lowered: str, position: int) -> Span | None:
    """The password in ``login: admin / …``."""
    user = re.compile(_USER_THEN_SEPARATOR).match(lowered, position)
    value = _value_at(text, user.end()) if user else None
    if not (user and value) or "/" in value.text or value.text.isdigit():
        return None
    ends_in_slash = user[0].endswith("/") and not user[0].endswith(("admin/", "root/"))
    may_be_path = ends_in_slash and not re.search(r"[A-Z!#@]|\d{3}", value.text)
    if may_be_path or not is_password(value.text, Place.PROSE):
        return None
    return _span(text, value, PASSWORD)


def _before_label(text: str) -> Iterator[Span]:
    """The password in ``use … as the password``."""
    for match in re.finditer(r" (?:is|as) the (?:\w{1,20} ){0,2}password\b(?! \w{4})", text):
        window = max(match.start() - 80, 0)
        word = text[window : match.start()].rpartition(" ")[2].rpartition("\n")[2]
        value = _value_at(text, match.start() - len(word), match.start())
        if value and is_password(value.text, Place.PROSE):
            yield _span(text, value, PASSWORD)


def _value_at(text: str, start: int, limit: int | None = None) -> Value | None:
    match = re.compile(_VALUE).match(text, start, len(text) if limit is None else limit)
    if not match:
        return None
    if match["quote"]:
        quoted = match["quoted"].strip() if match["quote"] == "«" else match["quoted"]
        start = text.index(quoted, match.start("quoted"))
        return Value(start, start + len(quoted), quoted, match["quote"], is_last=True)
    word = re.split(_END_OF_BARE + r"|@tcp\(", match["bare"])[0].rstrip(".,;:)]}*|\\")
    if not word:
        return None
    end = match.start("bare") + len(word)
    is_last = re.match(r"""[*"'`]*(?:\.?[ \t]*(?:[\r\n]|\Z)|\. | +#)""", text[end : end + 20])
    return Value(match.start("bare"), end, word, "", bool(is_last))


def _span(text: str, value: Value, kind: str) -> Span:
    end = value.end
    if not value.quote and end - value.start > _LONGEST_JUDGED - 10:  # it may go on
        rest = re.compile(f"{_BARE}*").match(text, end)
        end = rest.end() if rest else end
    return value.start, end, PASSWORD if kind == LOGIN else kind


def _is_secret(kind: str, value: Value, place: Place) -> bool:
    if kind == PASSWORD:
        return is_password(value.text, place)
    return is_token(value.text, place) if kind == TOKEN else is_key(value.text)


def _is_also_the_user(text: str, value: Value) -> bool:
    """As in a local database that is set up with ``shop`` for both."""
    nearby = text[max(value.start - 150, 0) : value.end + 150]
    return value.text in re.findall(r"""(?i)user(?:name| id)?["'`*]*\s?[:=][ "'`*]*(\w+)""", nearby)


def _lowered(text: str) -> str:
    """In lower case, with every character where it was."""
    return text.replace("İ", "I").lower()
