"""The encryption key: an age identity, as ``age-keygen`` makes them."""

import re

from pyrage import IdentityError, x25519

from memsync.errors import NOTHING_CHANGED
from memsync.remote.interface import RemoteError

_KEY = re.compile(r"AGE-SECRET-KEY-1[0-9A-Z]{0,58}")


def generate() -> str:
    return str(x25519.Identity.generate())


def parse(text: str | bytes) -> str:
    """The key in a key file, whatever its encoding, comments, quotes and line breaks."""
    if isinstance(text, bytes):
        text = text.decode("ascii", "ignore")
    kept = (line for line in text.replace("\0", "").splitlines() if not line.startswith("#"))
    joined = "".join("".join(kept).split()).upper()
    found = set(_KEY.findall(joined))
    if len(found) == 1:
        try:
            return str(x25519.Identity.from_str(found.pop()))
        except IdentityError:
            problem = "The key is cut short or mistyped."
    elif found:
        problem = "The key file holds several keys, and memsync takes one."
    elif joined.startswith("AGE1"):
        problem = "That is a public key. The secret one starts with AGE-SECRET-KEY-1."
    elif "AGE-ENCRYPTION.ORG" in joined or "BEGINAGEENCRYPTEDFILE" in joined:
        problem = "The key file is itself encrypted; `age --decrypt` opens it."
    else:
        problem = "The key file holds no key. A key starts with AGE-SECRET-KEY-1."
    raise RemoteError(
        "key",
        f"{problem} Export the key on a machine that has it.",
        safe=NOTHING_CHANGED,
        fix="memsync key export",
    )
