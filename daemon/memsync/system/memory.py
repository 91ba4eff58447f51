"""Giving freed memory back to the system, which a process that runs for months has to ask for."""

import ctypes
import gc


def release() -> None:
    gc.collect()  # a pygit2 repository is in a cycle, and keeps its packs mapped until then
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)
