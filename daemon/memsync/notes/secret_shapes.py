"""Finding tokens by their look: the shapes that providers give them, and long random words.

Every pattern starts at a literal or at the start of a word, and can fail only within a bounded
stretch or that one word, so the time is linear in the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int, str]
"""Where a secret starts and ends, and its kind."""


class Token(NamedTuple):
    """``pattern`` follows one of the ``prefixes``; a group in it narrows what is secret.

    In ``example``, ``{20}`` stands for 20 random letters and digits, ``{20A}`` for capitals,
    ``{20h}`` for hex digits and ``{20d}`` for digits, so that this file holds no token.
    """

    kind: str
    prefixes: tuple[str, ...]
    pattern: str
    example: str


_A = "[A-Za-z0-9]"
_W = "[A-Za-z0-9_-]"
_B64 = "[A-Za-z0-9+/]"
_END = f"(?!{_A})"
_START = rf"(?:(?<!{_A})|(?<=\\[nrt])|(?<=%..))"
_TAIL = r"(?>(?:[A-Za-z0-9_+/=-]|\.(?=[A-Za-z0-9])){16,})"
_SHORTEST_TOKEN = 18
_IS = r"""["'`*]{0,3}[ \t]{0,8}[:=][ \t"'`*]{1,8}|="""
# A key's lines may be indented, quoted, or escaped as in JSON.
_BREAK = r"""(?:[\s>"'+,]|\\[nr])"""
_KEY_HEADERS = rf"(?:(?>{_BREAK}{{0,40}})(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}+)"

# What a user has allowed is stored as a hash of what one of these matched, so a rule must go on
# matching the same stretch. A new provider belongs in PREFIXES or SHAPES, which yield to these.
RULES = (
    Token("AWS access key", ("AKIA", "ASIA"), f"[A-Z0-9]{{16}}{_END}", "AKIA{16A}"),
    Token(
        "AWS secret key",
        ("secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"),
        f"(?:{_IS})({_B64}{{40}})(?!{_B64})",
        "aws_secret_access_key = {40}",
    ),
    Token("Google API key", ("AIza",), f"{_W}{{35}}{_END}", "AIza{35}"),
    Token("Google OAuth secret", ("GOCSPX-",), f"{_W}{{28,}}", "GOCSPX-{28}"),
    Token("Google access token", ("ya29.",), r"[A-Za-z0-9_.-]{50,}", "ya29.{90}"),
    Token(
        "Azure key",
        ("AccountKey=", "SharedAccessKey="),
        f"({_B64}{{42,}}=*)",
        "AccountName=shop;AccountKey={86}==",
    ),
    Token("DigitalOcean token", ("dop_v1_", "doo_v1_", "dor_v1_"), "[a-f0-9]{64}", "dop_v1_{64h}"),
    Token("Databricks token", ("dapi",), f"[a-f0-9]{{32}}{_END}", "dapi{32h}"),
    Token("Vault token", ("hvs.", "hvb."), f"{_W}{{24,}}", "hvs.{90}"),
    Token("Tailscale key", ("tskey-",), f"[a-z]{{3,8}}-{_W}{{30,}}", "tskey-auth-{12}-{32}"),
    Token("Supabase key", ("sbp_", "sb_secret_"), f"{_W}{{30,}}", "sbp_{40h}"),
    Token("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), f"{_A}{{36,}}", "ghp_{36}"),
    Token("GitHub token", ("github_pat_",), "[A-Za-z0-9_]{60,}", "github_pat_{22}_{59}"),
    Token(
        "GitLab token",
        ("glpat-", "gldt-", "glrt-", "glptt-", "gloas-"),
        rf"{_W}{{20,}}(?:\.{_W}+)*",
        "glpat-{20}",
    ),
    Token("Atlassian token", ("ATATT3", "ATCTT3"), "[A-Za-z0-9_=-]{100,}", "ATATT3{186}"),
    Token("npm token", ("npm_",), f"{_A}{{36,}}", "npm_{36}"),
    Token("PyPI token", ("pypi-AgE",), f"{_W}{{50,}}", "pypi-AgE{150}"),
    Token("Docker token", ("dckr_pat_", "dckr_oat_"), f"{_W}{{27,}}", "dckr_pat_{27}"),
    Token("Anthropic key", ("sk-ant-",), f"{_W}{{32,}}", "sk-ant-api03-{93}AA"),
    Token("OpenAI key", ("sk-proj-", "sk-svcacct-", "sk-admin-"), f"{_W}{{40,}}", "sk-proj-{156}"),
    Token("OpenRouter key", ("sk-or-v1-",), "[a-f0-9]{64}", "sk-or-v1-{64h}"),
    Token("model provider key", ("sk-",), f"{_A}{{32,}}", "sk-{48}"),
    Token("Hugging Face token", ("hf_",), f"{_A}{{34,}}", "hf_{34}"),
    Token("Groq key", ("gsk_",), f"{_A}{{48,}}", "gsk_{52}"),
    Token("xAI key", ("xai-",), f"{_A}{{70,}}", "xai-{80}"),
    Token("Perplexity key", ("pplx-",), f"{_A}{{48,}}", "pplx-{48}"),
    Token("Replicate token", ("r8_",), f"{_A}{{37,}}", "r8_{37}"),
    Token(
        "Stripe key",
        ("sk_live_", "rk_live_", "sk_test_", "rk_test_"),
        f"{_A}{{24,}}",
        "sk_live_{24}",
    ),
    Token("webhook secret", ("whsec_",), f"{_B64}{{32,}}", "whsec_{32}"),
    Token("Square token", ("sq0atp-", "sq0csp-"), f"{_W}{{22,}}", "sq0atp-{22}"),
    Token(
        "Braintree token",
        ("access_token$production$",),
        r"[a-z0-9]{16}\$[a-f0-9]{32}",
        "access_token$production${16h}${32h}",
    ),
    Token("Shopify token", ("shpat_", "shpss_", "shpca_"), "[a-fA-F0-9]{32}", "shpat_{32h}"),
    Token(
        "Slack token",
        ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"),
        r"\d[A-Za-z0-9-]{24,}",
        "xoxb-{12d}-{13d}-{24}",
    ),
    Token(
        "Slack webhook",
        ("hooks.slack.com/services/",),
        rf"T\w{{6,14}}/B\w{{6,14}}/({_A}{{20,}})",
        "https://hooks.slack.com/services/T{8A}/B{8A}/{24}",
    ),
    Token(
        "Discord webhook",
        ("discord.com/api/webhooks/",),
        rf"\d{{17,20}}/({_W}{{60,}})",
        "https://discord.com/api/webhooks/{18d}/{68}",
    ),
    Token("SendGrid key", ("SG.",), rf"{_W}{{22}}\.{_W}{{43}}", "SG.{22}.{43}"),
    Token("Linear key", ("lin_api_",), f"{_A}{{40,}}", "lin_api_{40}"),
    Token(
        "JSON web token",
        ("eyJ",),
        rf"{_W}{{10,500}}+\.eyJ{_W}{{10,8000}}+\.{_W}{{40,}}",
        "eyJ{33}.eyJ{60}.{43}",
    ),
    Token("age key", ("AGE-SECRET-KEY-1",), "[A-Z0-9]{58}", "AGE-SECRET-KEY-1{58A}"),
    Token(
        "private key",
        ("-----BEGIN ",),
        rf"[A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_KEY_HEADERS}{{0,4}}(?>{_BREAK}{{0,80}})"
        rf"{_B64}{{32,}}+=*+(?>(?:(?>{_BREAK}{{1,80}})[A-Za-z0-9+/=]{{16,}}+)*)"
        rf"(?:(?>{_BREAK}{{1,80}})[A-Za-z0-9+/=]{{1,15}}+(?=(?>{_BREAK}{{0,80}})[-=]))?",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{70}\n{70}\n-----END OPENSSH PRIVATE KEY-----",
    ),
    Token(
        "password in a URL",
        ("://",),
        r"""(?P<user>[^\s:/?#"'`]{0,100}+):([^\s/"`]{1,300})@(?=[\w\[])""",
        "postgres://shop:{14}@db.internal/shop",
    ),
)

# A token is one of these, then at least 16 characters that look generated.
PREFIXES = {
    "1Password token": ("ops_eyJ",),
    "Adobe secret": ("p8e-",),
    "Alibaba key": ("LTAI",),
    "Artifactory key": ("AKCp", "cmVmdGtu"),
    "AWS Bedrock key": ("ABSK", "bedrock-api-key-"),
    "Bitbucket token": ("BBDC-", "ATBB"),
    "Brevo key": ("xkeysib-", "xsmtpsib-"),
    "Buildkite token": ("bkua_", "bkaa_", "bkct_", "bkpat_"),
    "Cartesia key": ("sk_car_",),
    "Cerebras key": ("csk-",),
    "CircleCI token": ("CCIPAT_", "CCIPRJ_"),
    "Clojars token": ("CLOJARS_",),
    "Cloudflare token": ("cfut_", "cfat_"),
    "Cloudsmith key": ("csa_",),
    "Defined Networking key": ("dnkey-",),
    "Deno token": ("ddp_", "ddo_"),
    "DevCycle key": ("dvc_server_",),
    "Devin token": ("cog_",),
    "Docker token": ("SWMTKN-1-", "SWMKEY-1-"),
    "Doppler token": ("dp.pt.", "dp.st.", "dp.sa.", "dp.ct."),
    "Dropbox token": ("sl.u.", "sl.B"),
    "Duffel token": ("duffel_live_", "duffel_test_"),
    "Dynatrace token": ("dt0c01.", "dt0s01.", "dt0s02."),
    "EasyPost key": ("EZAK", "EZTK"),
    "Figma token": ("figd_",),
    "Flutterwave key": ("FLWSECK-", "FLWSECK_"),
    "Fly.io token": ("fo1_", "fm1a_", "fm1r_", "fm2_"),
    "Frame.io token": ("fio-u-",),
    "GC Notify key": ("gcntfy-",),
    "GitLab token": ("glffct-", "glimt-", "glsoat-", "glcbt-", "glft-", "glagent-", "GR1348941"),
    "Google token": ("AQ.Ab8RN6", "1//0"),
    "Grafana token": ("glc_", "glsa_", "eyJrIjoi"),
    "Heroku key": ("HRKU-",),
    "Infracost key": ("ico-",),
    "Intra 42 secret": ("s-s4t2ud-", "s-s4t2af-"),
    "JSON web token": ("ZXlK",),
    "Langfuse key": ("sk-lf-",),
    "LangSmith key": ("lsv2_",),
    "Lichess token": ("lip_",),
    "Mercury token": ("mercury_production_",),
    "Midtrans key": ("Mid-server-",),
    "Miro token": ("eyJtaXJv",),
    "Neon key": ("npg_",),
    "Netlify token": ("nfp_",),
    "New Relic key": ("NRAK-", "NRII-", "NRJS-"),
    "Notion token": ("ntn_",),
    "NVIDIA key": ("nvapi-",),
    "OneSignal key": ("os_v2_",),
    "Onfido token": ("api_live.", "api_live_ca.", "api_live_us."),
    "OpenShift token": ("sha256~",),
    "Packagist token": ("packagist_",),
    "Paddle key": ("pdl_live_", "pdl_sdbx_"),
    "Persona key": ("persona_production_",),
    "Pinterest token": ("pina_",),
    "PlanetScale token": ("pscale_",),
    "Polar token": ("polar_pat_", "polar_oat_", "polar_at_"),
    "PostHog key": ("phx_",),
    "Postman key": ("PMAK-", "PMAT-"),
    "Prefect key": ("pnu_", "pnb_"),
    "Pulumi token": ("pul-",),
    "ReadMe key": ("rdme_",),
    "Render key": ("rnd_",),
    "Rootly key": ("rootly_",),
    "RubyGems key": ("rubygems_",),
    "RunPod key": ("rpa_",),
    "Samsara token": ("samsara_api_",),
    "Sentry token": ("sntrys_", "sntryu_"),
    "SettleMint token": ("sm_aat_", "sm_pat_", "sm_sat_"),
    "Shippo token": ("shippo_live_", "shippo_test_"),
    "Shopify token": ("shppa_",),
    "Slack token": ("xoxe-", "xoxe.", "xoxc-", "xoxd-", "xoxo-", "xoxa-", "xoxr-"),
    "Sonar token": ("squ_", "sqp_", "sqa_"),
    "Sourcegraph token": ("sgp_",),
    "Tailscale key": ("tskey-",),
    "Tavily key": ("tvly-",),
    "Typeform token": ("tfp_",),
    "Unkey key": ("unkey_",),
    "UpCloud token": ("ucat_",),
    "Vercel token": ("vcp_", "vck_", "vercel_blob_rw_"),
    "WakaTime key": ("waka_",),
    "Weights & Biases key": ("wandb_v1_",),
    "Zuplo key": ("zpka_",),
}


class Shape(NamedTuple):
    """A token that a prefix does not give away. It contains ``mark``, and starts a word."""

    kind: str
    mark: str
    pattern: str
    example: str


SHAPES = (
    Shape(
        "1Password key",
        "A3-",
        r"A3-[A-Z0-9]{6}-[A-Z0-9-]{11,12}(?:-[A-Z0-9]{5}){3}",
        "A3-{6A}-{11A}-{5A}-{5A}-{5A}",
    ),
    Shape("Airtable token", "pat", rf"pat{_A}{{14}}\.[a-f0-9]{{64}}", "pat{14}.{64h}"),
    Shape("AWS access key", "A", "(?:A3T[A-Z0-9]|ABIA|ACCA)[A-Z2-7]{16}", "ABIA{16A}"),
    Shape(
        "Authress key",
        ".acc",
        rf"(?:sc|ext|scauth|authress)_{_A}{{5,30}}\.{_A}{{4,6}}\.acc{_W}{{11,33}}\.[\w+/=-]{{30,120}}",
        "sc_{12}.{4}.acc_{12h}.{64}",
    ),
    Shape("Azure secret", "Q~", r"[\w~.-]{3}\dQ~[\w~.-]{31,34}", "{3}8Q~{34}"),
    Shape("Cloudflare key", "v1.0-", r"v1\.0-[a-f0-9]{24}-[a-f0-9]{146}", "v1.0-{24h}-{146h}"),
    Shape("ClickHouse key", "4b1d", f"4b1d(?![a-f0-9]{{38}}){_A}{{38}}", "4b1d{38}"),
    Shape("Discord token", ".", rf"[MNO]{_W}{{23,27}}\.{_W}{{6}}\.{_W}{{27,40}}", "M{25}.{6}.{38}"),
    Shape("Facebook token", "|", rf"\d{{15,16}}\|{_W}{{27,40}}", "{15d}|{27}"),
    Shape("Facebook token", "%", rf"\d{{15,16}}%{_W}{{27,42}}", "{15d}%7C{27}"),
    Shape("Facebook token", "EAA", f"(?<![+/])EAA[B-Z]{_A}{{60,1000}}", "EAAM{120}"),
    Shape(
        "Harness key",
        "at.",
        rf"[ps]at\.{_W}{{22}}\.{_A}{{24}}\.{_A}{{20}}",
        "pat.{22}.{24h}.{20}",
    ),
    Shape("Hugging Face token", "api_org_", f"api_org_{_A}{{34}}", "api_org_{34}"),
    Shape(
        "JSON web token",
        ".ey",
        rf"ey{_A}{{17,500}}+\.ey[\w/\\-]{{17,8000}}+\.[\w/\\-]{{10,}}",
        "eyJ{33}.eyJ{60}.{22}",
    ),
    Shape("Mailchimp key", "-us", r"[a-f0-9]{32}-us\d\d?", "{32h}-us14"),
    Shape("Mailgun key", "key-", "(?<![A-Za-z0-9][_-])key-[a-f0-9]{32}", "key-{32h}"),
    Shape("MaxMind key", "_mmk", f"{_A}{{6}}_{_A}{{29}}_mmk", "{6}_{29}_mmk"),
    Shape("Octopus key", "API-", "API-[A-Z0-9]{26,34}", "API-{26A}"),
    Shape("Resend key", "re_", f"re_{_A}{{8}}_{_A}{{24}}", "re_{8}_{24}"),
    Shape("SendGrid key", "SG.", r"SG\.[\w=.-]{66}", "SG.{66}"),
    Shape(
        "Stripe key",
        "k_",
        rf"[sr]k_(?:live|test|prod)_(?=[a-z]*[A-Z0-9]){_A}{{10,99}}",
        "sk_prod_7{23}",
    ),
    Shape("Square token", "EAAA", f"(?<![+/])EAAA{_W}{{22,60}}", "EAAA{60}"),
    Shape(
        "Slack webhook",
        "hooks.slack.com/",
        r"(?<=hooks\.slack\.com/)(?:workflows|triggers)/[\w/]{40,80}",
        "https://hooks.slack.com/triggers/{10A}/{12d}/{32h}",
    ),
    Shape(
        "Teams webhook",
        "/IncomingWebhook/",
        r"(?<=/IncomingWebhook/)[a-z0-9]{32}",
        "https://a.webhook.office.com/webhookb2/a/IncomingWebhook/{32h}",
    ),
    Shape("Telegram token", ":A", rf"(?:bot)?\d{{5,16}}:A{_W}{{34}}", "{10d}:AA{33}"),
    Shape(
        "Terraform token",
        ".atlasv1.",
        rf"{_A}{{14}}\.atlasv1\.[\w=-]{{60,90}}",
        "{14}.atlasv1.{67}",
    ),
    Shape("Twilio key", "SK", "SK[a-fA-F0-9]{32}", "SK{32h}"),
    Shape("Vault token", "s.", rf"(?<!\.)s\.(?=[A-Za-z]{{0,23}}\d){_A}{{24}}", "s.{23}7"),
    Shape("WooCommerce secret", "cs_", "cs_[a-f0-9]{40}", "cs_{40h}"),
    Shape("Z.ai key", ".", rf"[a-fA-F0-9]{{32}}\.{_A}{{16}}", "{32h}.{16}"),
)

PLACEHOLDER = r"(?i)example|placeholder|redacted|x{6}|0{12}|(?<![a-z])(?:your|dummy|fake)[_-]"
_PLACEHOLDER_PASSWORD = (
    r"(?i)[$%]\(?[a-z_]+\d?\)?[%s]?|.*(?:\$[{(]|\{\{).*|[<\[{].*[>\]}]|[*x.…•#_-]+|\d{1,5}[?#),;|>\]].*"
    r"|(?:(?:my|your|the|some|db|app|api|access|user|admin|root|test|dev|github|gitlab|ci|job)"
    r"[_-]?)*(?:p|pw|pwd|pass|passwd|password|secret|token|pat|key|test|dev|bar)(?:[_-]?here)?"
    r"|change[_-]?(?:me|it)|x-oauth-basic|postgres|gh[pos]_[.…*x]*|glpat-[.…*x]*"
)

# These come before a long random word that is no secret.
_SAID_OF_PUBLIC_DATA = (
    r"(?i:\b|_)(?i:ids?|sha-?\d*|md5|hash|digest|checksum|integrity|fingerprint|etag|nonce|cursor"
    r"|pub|public|publishable|pubkey|address|wallet|ssh-\w+|nistp\d+|base64|verification)(?![a-z])"
    r"|[a-z]I[Dd]\b|\bh1:|\bp=$"
)
_PUBLIC_DATA = (
    r"(?:_Z|sha\d+-|pk_live_|pk_test_|pk-|phc_|cs_(?:test|live)_|AAAA|MI[GI]|MF[kw]|eyJ|iVBOR|msg_|req_|toolu_).*"
    r"|1[\w-]{43}|0x[a-fA-F0-9]+|(?:Qm)?[1-9A-HJ-NP-Za-km-z]{43,44}"  # Google Docs; blockchains
    r"|(?:.*/)?[a-z_-]{3,}/.*|(?:[A-Za-z]{0,12}[_-]){6}.*"
)


def exact_tokens(text: str) -> Iterator[Span]:
    for rule in RULES:
        for prefix in rule.prefixes:
            # Most notes hold no prefix, and so never cause a pattern to be compiled.
            if prefix in text:
                yield from _matches(rule, prefix, text)


def other_tokens(text: str) -> Iterator[Span]:
    words = list(re.finditer(rf"\S{{{_SHORTEST_TOKEN},}}", text))
    for shape in SHAPES:
        for word in (word for word in words if shape.mark in word[0]):
            for match in re.compile(_START + shape.pattern + _END).finditer(text, *word.span()):
                if not re.search(PLACEHOLDER, match[0][:100]):
                    yield *match.span(), shape.kind
    long_words = " ".join(word[0] for word in words)
    for kind, prefixes in PREFIXES.items():
        for prefix in (prefix for prefix in prefixes if prefix in long_words):
            for match in re.finditer(_starting_a_word(prefix) + _TAIL, text):
                tail = match[0][len(prefix) : 100]
                is_generated = looks_generated(tail) or re.search("[a-z][A-Z]{2}", tail)
                if is_generated and not re.search(PLACEHOLDER, tail):
                    yield *match.span(), kind


def random_words(text: str) -> Iterator[Span]:
    """Words of 40 or more characters in mixed case, unless something shows that they are public."""
    for match in re.finditer(r"(?<![A-Za-z0-9_+/-])[A-Za-z0-9_+/-]{40,}+={0,2}", text):
        start, end = match.span()
        word = match[0][:200]
        if not _has_random_case(word) or re.search(PLACEHOLDER, word):
            continue
        before, after = text[max(start - 80, 0) : start], text[end : end + 20]
        said = before.rpartition("\n")[2][-40:]
        is_in_path = word[0] == "/" or re.search(r"[/\\%]\S*\Z", said) or re.match(r"\.\w", after)
        is_in_block = re.search(r"(?:-----|[\w+/]{60})\s+\Z", before) or re.match(
            r"\r?\n\s*[A-Za-z0-9+/]{12}", after
        )
        is_public = re.search(_SAID_OF_PUBLIC_DATA, said) or re.fullmatch(_PUBLIC_DATA, word)
        if not (is_in_path or is_in_block or is_public):
            yield start, end, "long random word"


def looks_generated(value: str) -> bool:
    """Whether some stretch of it is too scrambled to be a word, a name or a number."""
    return any(
        len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", run)) >= 3
        or re.search(r"[b-df-hj-np-tv-xz]{7}|[B-DF-HJ-NP-TV-XZ]{7}", run)
        or re.fullmatch(r"(?=.*\d)(?:[a-fA-F0-9]{12,}|[a-z0-9]{24,}|[A-Z0-9]{20,})", run)
        or _has_random_case(run)
        for run in set(re.findall(r"[A-Za-z0-9]{8,}", value))
    )


def _has_random_case(word: str) -> bool:
    rises = len(re.findall(r"[a-z][A-Z]", word))
    if rises < max(2, len(word) // 16):
        return False
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z][aeiou][a-z]", word)))
    return in_words < len(word) / 2


def _starting_a_word(prefix: str) -> str:
    """Or following an escape such as ``%20``. The literal comes first, which is quick to find."""
    literal = re.escape(prefix)
    if not prefix[0].isalnum():
        return literal
    return rf"{literal}(?:(?<!{_A}{literal})|(?<=\\[nrt]{literal})|(?<=%..{literal}))"


def _matches(rule: Token, prefix: str, text: str) -> Iterator[Span]:
    pattern = re.compile(_starting_a_word(prefix) + rule.pattern)
    for match in pattern.finditer(text):
        if not _is_placeholder(match):
            yield *match.span(pattern.groups), rule.kind


def _is_placeholder(match: re.Match[str]) -> bool:
    token = match[match.re.groups]
    if "user" in match.re.groupindex:
        made_up = re.fullmatch(_PLACEHOLDER_PASSWORD, token) or re.search(PLACEHOLDER, token)
        return token == match["user"] or bool(made_up)
    # A real key this long may spell anything somewhere, so only its start is judged.
    is_words = re.fullmatch(r"[a-z0-9]{1,12}(?:[_.-][a-z]{1,12}){4,}", token[:200])
    return bool(is_words or re.search(PLACEHOLDER, token[:100]))
