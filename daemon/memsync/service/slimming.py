"""Keeping out of the service's memory what its libraries import and it never uses.

pygit2 loads Python's OpenSSL and every root certificate, for fetches that the system's git makes
here. APScheduler loads asyncio, multiprocessing and the list of installed packages, for executors
and plugins that it is not given. Together they would be a quarter of the service, which runs all
day. So each such module has a stand-in for as long as those two are being imported.
"""

import contextlib
import importlib
import inspect
import sys
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace

_NO_CERTIFICATES = SimpleNamespace(cafile=None, capath="/")
# By module, all that those two take from it.
_STAND_INS: dict[str, dict[str, object]] = {
    "ssl": {"DefaultVerifyPaths": tuple, "get_default_verify_paths": lambda: _NO_CERTIFICATES},
    "tarfile": {"TarFile": object},
    "asyncio": {"iscoroutinefunction": inspect.iscoroutinefunction},
    "apscheduler.executors.pool": {"ThreadPoolExecutor": None},
    "importlib.metadata": {"version": lambda name: "3", "entry_points": lambda group: ()},
}
_OWN_HASHES = ("_md5", "_sha1", "_sha2" if sys.version_info >= (3, 12) else "_sha256", "_sha3")


def import_libraries() -> None:
    """For a process that is only the service, before it has imported anything that uses them.

    If a later version of a library takes more from such a module, it is imported in the usual way.
    """
    if all(map(find_spec, _OWN_HASHES)):  # then hashlib does without OpenSSL
        sys.modules.setdefault("_hashlib", None)  # type: ignore[arg-type]
    names = _STAND_INS.keys() - sys.modules.keys()
    for name in names:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(_STAND_INS[name])
    try:
        for library in ("pygit2", "apscheduler.schedulers.background"):
            with contextlib.suppress(ImportError, AttributeError):
                importlib.import_module(library)
    finally:
        for name in names:
            del sys.modules[name]
