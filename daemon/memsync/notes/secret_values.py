"""Telling a secret from what else follows a label: a placeholder, a variable, code or prose."""

import binascii
import re
from enum import Enum, auto

from memsync.notes.secret_shapes import PLACEHOLDER, looks_generated


class Place(Enum):
    """Where a value stands. The less sure it is to be a value, the more it must look like one."""

    LITERAL = auto()  # PASSWORD=x, "password": "x"
    ARGUMENT = auto()  # --password x
    ALONE = auto()  # password: x, with nothing after it
    PROSE = auto()  # the password is x and…
    NEARBY = auto()  # Passwords: staging x, prod y


_SHORTEST_WORD = {Place.LITERAL: 4, Place.ARGUMENT: 6, Place.ALONE: 6}

_STAND_IN = "|".join(
    [
        r"""[<\[{(]+[\w .,:/|'"*=@…-]*[>\]})]+|[<\[{(]+[^\W\d][^\d$%&#@^+]*|<[\w .-]+>.*""",
        r".*(?:\$[{(]+ ?[A-Za-z_]{2}|\{\{[ -]*[\w.]{2}|#\{\w\w|<%=? |\{[A-Za-z_]{2,}\}).*",
        r"\$?\{\{|\$\{\w\}?|\{\w\}|[\w\[ .-]+\]\(.*",  # the start of a template, or of a link
        r"\\?\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[A-Za-z_>.-]+\d?|\d)(?:[:/@\[].*)?|%\w+%|%\(\w+\)s",
        r"[@:!*&][A-Za-z_.]+|--?[a-z-]+(?:-\d+|=.*)?",  # a parameter, a YAML tag, the next option
        r".*(?:\.\.\.|…|\*\*\*|••|[xX]{4}).*",
        r"[a-z][a-z0-9+.-]*://.*|arn:.*|[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,}",
        r"\$(?:2[aby]|argon2i?d?|apr1|[156y])\$.*|(?i:sha-?\d+|md5)[:$-].*|ENC[\[(].*",  # hashed
        r"[A-Za-z_][\w.]*\(|#[a-fA-F0-9]{6}",  # a call, a colour
        r"0x[a-fA-F0-9]{40}|pk_(?:live|test)_.*|phc_.*",  # public
    ]
)
_CODE_OR_PATH = "|".join(
    [
        r"(?:~?/|\.\.?/|[A-Z]:\\|\.[a-z])[\w./\\@$:*<>{}-]*|[a-z0-9_.-]+(?:/[\w.*-]+)+/?",
        r"[\w./-]+\.(?:[a-z]{1,4}|7z|p12)(?::[\d,-]+)?",  # a file, and its lines
        r"""[A-Za-z_][A-Za-z_.:?!]{0,199}(?:\d\d[a-z]*)?(?:\.\w+)*[(\[<][\w.,=:$()\[\]<>/ '"-]*""",
        r"[A-Z][A-Z0-9]*(?:_\d*+[A-Z][A-Z0-9]*+)+(?:_\d)?",  # a constant
        r"[a-z_]\w*(?:\??\.[A-Za-z_]+\d?)+!?|[A-Za-z_]+=[A-Za-z]*\d?",  # an attribute, a setting
        r"#\d+|(?>[\d.,+~%]*[-:/.,])[\d.,:/+%TZ-]*",  # an issue, a date, a range, a version
        r"[a-z]{2}-[a-z]{4,9}-\d",  # a cloud's region
        r"[A-Z]{3,6}v\d(?:\.\d)?",  # a standard's version
        r"[A-Za-z0-9-]+-(?:encoded|encrypted|hashed|signed|based|scoped|derived)",
    ]
)
_NAME = "|".join(
    [
        r"(?>[\w.-]*[/:=_.])[\w./:=@-]*|[a-z0-9-]+-[a-z0-9]+|[A-Z0-9-]+|[\w-]+-[a-z]+",
        r"[\w-]+@(?>[\w-]*?[a-z])[\w.-]*\.\w+|[a-z]+(?:@[a-z-]+\d{0,2})?|.*[()<>\[\]{}|\\].*",
    ]
)
_TECHNICAL = (
    r"(?:s?sha|md|base|utf|aes|rsa|oauth|argon|pbkdf|fido|wpa|http|tls|erc|rfc|iso|bip|pkcs|ipv"
    r"|u?int|bytes|crc)-?\d{1,4}(?:id?|url)?|uuid-?v?\d|[hrep]s(?:256|384|512)|ed25519|x509|v\d\d?|s3|ec2"
    r"|auth0|1pass(?:word)?|k[38]s|[2m]fa|e2e|i18n|b64|neo4j"
    r"|\d{1,4}\+?-?(?:[smhdkx]|ms|min|hr|px|[kmg]b|(?:bit|byte|char|character|digit|day|hour)s?)"
)
_FILLER = (
    r"(?i)(?:my|your|the|a|some|new|old|db|app|api|access|auth|client|user|admin|root|test|dev"
    r"|local|sample|strong|secure|pass(?:w(?:or)?d|phrase)?|pwd?|secret|token|key|value|here|name)+"
    r"|change_?(?:me|it|this)\w*|(?:my|your)\w*(?:password|secret|token|key)"
)
_ENDING_OF_PROSE = (
    r"..(?:[^e]ed|ing|ly|[ai]ble|[st]ion|ment|ive|ory|ary|ous|less|ful|ized?|[ae]nt|al)\Z"
)
# What is said of a secret, or stands in for one.
_COMMON = """
    a an the is are be was not no yes of to for in on at by as or and with from via per see use set
    same this that it its any only must should can will if when then here there above below later
    none null nil true false undefined empty blank unset todo tbd na auto default env environ var
    str string text int integer number bool boolean bytes char varchar object type input field
    valid invalid wrong right correct incorrect weak strong short long simple complex secure
    insecure safe unsafe random unique private public hidden unknown known broken stale fresh gone
    static dynamic plain plaintext cleartext hash bcrypt scrypt argon hex jwt uuid opaque bearer
    basic oauth digest elsewhere somewhere nowhere everywhere again instead anyway enough always
    never itself unused needed given taken chosen written forgotten forgot shown sent kept lost
    enter ask prompt confirm reset change replace insert paste read write check length policy
    flag flags option options argument arguments parameter param params header variable before after
    works fails failure error success expires requires takes accepts prints stdin file path
    vault keychain keyring keystore bitwarden lastpass keepass keepassxc dashlane doppler manager
    config settings secrets credentials credential creds login account email username
    postgres postgresql mysql mariadb redis mongo guest minio minioadmin grafana keycloak docker
    foo bar baz foobar deadbeef demo mock stub something whatever anything nothing
"""


def is_password(value: str, place: Place) -> bool:
    """A person may have chosen it, so it can be as plain as a word."""
    if place is Place.NEARBY:
        return _is_unlike_a_name(value) and is_password(value, Place.PROSE)
    if len(value) < 4 or _stands_in(value):
        return False
    if " " in value:
        return place is not Place.PROSE and _is_phrase(value)
    if looks_generated(value) and not _is_path(value):
        return True
    if re.fullmatch(_CODE_OR_PATH, value) or _is_technical(value):
        return False
    if value.isdigit():
        return place is not Place.PROSE or len(value) >= 6
    if re.search(r"\d|[@#$%^&*!?~+][^\W_]", value):
        return len(value) >= 6 or place in (Place.LITERAL, Place.ARGUMENT)
    return _is_uncommon_word(value, place)


def is_token(value: str, place: Place) -> bool:
    if len(value) < 6 or " " in value:
        return False
    if place in (Place.LITERAL, Place.ARGUMENT):
        return is_password(value, place if len(value) >= 8 else Place.PROSE)
    is_name = re.fullmatch(r"(?:[a-z]+\d?|\d+)(?:[_.-](?:[a-z]+\d?|\d+))+|\d{1,15}", value)
    return (not is_name or looks_generated(value)) and is_password(value, Place.PROSE)


def is_key(value: str) -> bool:
    """Most things that are called a key are names, so only a generated value counts."""
    if len(value) < 16 or " " in value or _stands_in(value) or _is_path(value):
        return False
    is_gpg_id = re.fullmatch(r"(?:0x)?(?:[A-F0-9]{16}|[A-F0-9]{40})", value)
    return looks_generated(value) and not is_gpg_id


def is_basic_login(value: str) -> bool:
    """Whether it is ``user:password`` in base64, as HTTP's Basic scheme has it."""
    try:
        login = binascii.a2b_base64(value.rstrip("=") + "==").decode()
    except ValueError:
        return False
    user, colon, password = login.partition(":")
    if not (colon and login.isprintable()) or user == password:
        return False
    return is_password(password, Place.LITERAL) or is_key(user)


def _stands_in(value: str) -> bool:
    return bool(re.search(PLACEHOLDER, value[:100]) or re.fullmatch(_STAND_IN, value))


def _is_unlike_a_name(value: str) -> bool:
    """Hosts, users, tickets and files stand near a label more often than passwords do."""
    if len(value) < 7 or value.isdigit():
        return False
    return looks_generated(value) or not re.fullmatch(_NAME, value)


def _is_path(value: str) -> bool:
    return bool(re.match(r"[~.]{0,2}/[a-z.]{3,}/|[~.]{1,2}/|/Users/|[a-z_-]{3,}/|[A-Z]:\\", value))


def _is_technical(value: str) -> bool:
    """As are ``SHA-256``, ``base64-encoded`` and ``32-byte``."""
    words = re.sub(r"(?<=\w[a-z0-9])(?=[A-Z][A-Za-z])", "-", value).lower()
    rest, terms = re.subn(f"(?<![a-z0-9])(?:{_TECHNICAL})(?![a-z0-9])", "", words)
    return bool(terms) and not re.search(r"\d{4}|[A-Za-z]\d|[@#$%^&*!]", rest)


def _is_phrase(value: str) -> bool:
    words = value.split()
    return (
        len(words) >= 3
        and value == value.strip()  # or it is the prose between two quotations
        and all(re.fullmatch(r"[A-Za-z0-9!]{3,}", word) for word in words)
        and sum(map(_is_common, words)) <= len(words) // 4
    )


def _is_uncommon_word(value: str, place: Place) -> bool:
    """Whether these letters are unlikely to be a variable, a type or part of the sentence."""
    if place is Place.PROSE or len(value) < _SHORTEST_WORD[place]:
        return False
    if not re.fullmatch(r"[A-Za-z]+(?:[_-][A-Za-z]+)*[!?#$@*]*", value):
        return False
    if "_" in value and place is not Place.LITERAL:
        return False
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", value)
    if len(words) >= 3:
        names_a_secret = any(re.fullmatch(_FILLER, word) for word in words)
        return not names_a_secret and sum(map(_is_common, words)) <= 1
    if any(map(_is_common, words)):
        return False
    if place is Place.LITERAL:
        return not re.fullmatch(r"(?i)(?:dis|en)abled|required|optional|missing|masked", value)
    return not re.search(_ENDING_OF_PROSE, words[-1].lower())


def _is_common(word: str) -> bool:
    return word.lower() in _COMMON_WORDS or bool(re.fullmatch(_FILLER, word))


_COMMON_WORDS = frozenset(_COMMON.split())
