import hashlib
import json
import random
import re
import string
import subprocess
import textwrap
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.notes.secret_shapes import PREFIXES, RULES, SHAPES
from memsync.notes.secrets import find_secrets, redact, secrets_in
from support.shared import shared
from support.sshd import make_key

ALPHABETS = {
    "": string.ascii_letters + string.digits,
    "A": string.ascii_uppercase + "234567",
    "h": "0123456789abcdef",
    "d": string.digits,
}
each_rule = pytest.mark.parametrize("rule", RULES + SHAPES, ids=lambda rule: rule.example[:20])


def fill(example, seed=0):
    choose = random.Random(seed).choices
    return re.sub(
        r"\{(\d+)([Ahd]?)\}", lambda m: "".join(choose(ALPHABETS[m[2]], k=int(m[1]))), example
    )


@each_rule
def test_each_rule_finds_its_example_wherever_it_stands(rule):
    for seed, around in enumerate(["{}", "use `{}`.", "KEY={}", '"a\\n{}"', "密钥{}。", "_{}_"]):
        text = "# Deploy\r\n\r\n" + around.format(fill(rule.example, seed)) + "\nmore\n"
        assert [(s.line, s.kind) for s in find_secrets(text)] == [(3, rule.kind)], text


@each_rule
def test_redacting_leaves_none_of_the_token(rule):
    token = fill(rule.example)
    cleaned = redact(f"before {token} after")
    assert re.fullmatch(r"before .*\[redacted\].* after", cleaned, re.DOTALL)
    assert not re.search(r"[A-Za-z0-9]{19}", cleaned)
    assert find_secrets(cleaned) == []


@each_rule
def test_a_token_that_was_crossed_out_is_no_secret(rule):
    assert find_secrets(re.sub(r"\{(\d+)\w?\}", lambda m: "x" * int(m[1]), rule.example)) == []


@pytest.mark.parametrize(
    "text",
    [
        hashlib.sha1(b"a").hexdigest(),
        "sha256:" + hashlib.sha256(b"a").hexdigest(),
        str(uuid.UUID(int=random.Random(0).getrandbits(128))),
        "AKIA" + "IOSFODNN7EXAMPLE",
        "sk-ant-" + "api03-your-key-goes-here-and-nowhere-else",
        "sk-proj-" + "this-is-only-the-name-of-a-branch-in-the-repo",
        "Tokens start with ghp_ or sk-ant-, and keys with -----BEGIN RSA PRIVATE KEY-----.",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        fill("-----BEGIN PUBLIC KEY-----\n{64}\n-----END PUBLIC KEY-----"),
        fill("task-{40h} and disk-{32}"),
        fill("pk_live_{24}"),
        "postgres://user:password@localhost/db",
        "postgres://postgres:postgres@db:5432/app",
        "mysql://app:${DB_PASSWORD}@db and redis://:$REDIS_PASS@cache",
        "https://oauth2:<token>@example.com https://me:***@example.com https://a:{pw}@b.c",
        "https://x-access-token:YOUR_TOKEN@example.com https://ci:GITHUB_TOKEN@example.com",
        "ssh://git@example.com:22/a http://localhost:3000/@vite/client",
        "http://localhost:3000?email=me@example.org",
        "[app](http://localhost:8080),me@shop.org",
        fill("integrity sha512-{86}== and h1:{43}= and SHA256:{43}"),
        fill("ssh-ed25519 AAAA{64} anna@laptop"),
        fill("The sheet is `1{43}`, and its folder id is {48}."),
        fill("https://docs.test/d/{44}/edit /var/folders/zz/{40}/T cache/{44} {44}.png"),
        fill("![logo](data:image/png;base64,{300})"),
        fill("-----BEGIN CERTIFICATE-----\n{64}\n{64}\n{44}\n-----END CERTIFICATE-----"),
        "AbstractSingletonProxyFactoryBeanForOAuth2ClientRegistrationTest",
        "rnd_seed_for_the_second_run and packagist_mirror_configuration",
    ],
)
def test_hashes_ids_and_placeholders_are_no_secrets(text):
    assert find_secrets(text) == []
    assert redact(text) == text


@pytest.mark.parametrize("kind", PREFIXES)
def test_a_prefix_marks_a_token_only_before_something_generated(kind):
    for prefix in PREFIXES[kind]:
        token = fill(prefix + "{20h}")
        assert [secret.kind for secret in find_secrets(f"use {token}.")] == [kind]
        assert redact(f"use {token}.") == "use [redacted]."
        assert find_secrets(f"use {prefix}your_token_goes_here") == []


def test_a_long_random_word_is_held_without_a_label():
    assert redact(fill("Paste acme_{48} there.")) == "Paste [redacted] there."


@pytest.mark.parametrize("password", ["hunter2", "p@ss-w0rd!", "S3cr%2Ft", "$ecure9!", "84629173"])
def test_a_password_in_a_url_is_found_whatever_it_looks_like(password):
    assert redact(f"redis://:{password}@cache:6379") == "redis://:[redacted]@cache:6379"


def test_real_notes_raise_no_alarm():
    notes = [path for path in shared("corpus").rglob("*") if path.is_file()]
    assert len(notes) > 20
    assert [path for path in notes if find_secrets(path.read_text(errors="replace"))] == []


def test_a_real_private_key_is_found_however_it_was_pasted(tmp_path):
    key = make_key(tmp_path / "key").read_text()
    pem = ["ssh-keygen", "-q", "-t", "ecdsa", "-m", "PEM", "-N", "sesame", "-f", tmp_path / "pem"]
    subprocess.run(pem, check=True)
    for text in (key, (tmp_path / "pem").read_text()):
        pasted = [text, json.dumps(text), textwrap.indent(text, "  > "), text.replace("\n", "\r\n")]
        for form in pasted:
            assert [secret.kind for secret in find_secrets(form)] == ["private key"]
            assert text.splitlines()[-2] not in redact(form)


def test_a_token_in_utf16_is_found():
    text = fill("one\nghp_{36}").encode("utf-16").decode(errors="replace")
    assert [secret.line for secret in find_secrets(text)] == [2]
    assert "[redacted]" in redact(text)


def test_a_fingerprint_follows_the_token_and_not_its_place():
    one, other = fill("ghp_{36}", 1), fill("ghp_{36}", 2)
    a, b, c = find_secrets(f"{one} {other}\nhttps://me:{one}@example.com")
    assert a.fingerprint == c.fingerprint != b.fingerprint
    assert one[4:] not in repr(a)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.prefixes[0])
def test_a_label_or_a_longer_match_leaves_a_fingerprint_as_it_is(rule):
    token = fill(rule.example)
    (alone,) = find_secrets(token)
    for around in ["password={}!more", 'secret: "{}"', "Authorization: Bearer {}", "xoxe.{}"]:
        assert alone in find_secrets(around.format(token))


def test_a_fingerprint_is_the_hash_that_allow_has_stored():
    token = fill("ghp_{36}")
    (secret,) = find_secrets(f"GITHUB_TOKEN={token}")
    assert secret.fingerprint == hashlib.sha256(token.encode()).hexdigest()


def test_redacting_takes_all_of_a_value_that_only_starts_with_a_token():
    assert redact(fill("password=AKIA{16A}:{12}")) == "password=[redacted]"


@pytest.mark.ci
@pytest.mark.parametrize("unit", ["a", "sk-", "eyJ", "://a:", "-----BEGIN PRIVATE KEY----- "])
def test_a_token_after_a_huge_repetitive_line_is_found(unit):
    text = unit * ((1 << 20) // len(unit)) + fill(" ghp_{36}")
    assert [secret.kind for secret in find_secrets(text)] == ["GitHub token"]


@given(st.text(), st.text())
def test_no_surrounding_text_hides_a_token(before, after):
    token = fill("ghp_{36}")
    assert token not in redact(f"{before} {token} {after}")


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "utf-16-be", "utf-32", "shift_jis"])
def test_a_token_is_found_in_a_file_whatever_its_encoding(codec):
    (secret,) = secrets_in("a.md", fill("日本語\nghp_{36}\n").encode(codec))
    assert (secret.line, secret.kind) == (2, "GitHub token")
