import pytest
from pyrage import x25519

from memsync.remote import keys
from memsync.remote.interface import RemoteError

KEY = keys.generate()
PUBLIC = str(x25519.Identity.from_str(KEY).to_public())
SAVED = {
    "by age-keygen": f"# created: today\n# public key: {PUBLIC}\n{KEY}\n",
    "with a BOM and CRLF": f"\ufeff{KEY}\r\n",
    "as UTF-16": f"# memsync\r\n{KEY}\r\n".encode("utf-16"),
    "wrapped by mail": f"  {KEY[:40]}\n  {KEY[40:]}\nSent from my phone",
    "quoted in lower case": f'key: "{KEY.lower()}"',
    "twice": f"{KEY}\n{KEY}",
}
BAD = {
    "no key": "",
    "public key": PUBLIC,
    "cut short": KEY[:-3],
    "mistyped": KEY[:-1] + ("Q" if KEY[-1] != "Q" else "P"),
    "several": f"{KEY}\n{keys.generate()}",
    "itself encrypted": "age-encryption.org/v1\n-> scrypt",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_key_file_is_read_however_it_was_saved(how):
    assert keys.parse(SAVED[how]) == KEY


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_key_file_is_refused_with_the_cause(cause):
    with pytest.raises(RemoteError, match=cause) as caught:
        keys.parse(BAD[cause])
    assert KEY[20:40] not in caught.value.message
