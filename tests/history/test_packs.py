"""The packs that an erasure writes are read by real git, and hold exactly what was put in."""

import random
import subprocess

import pygit2
import pytest
from pygit2.enums import ObjectType

from memsync.store.packs import Pack


def edited(data, chance):
    start = chance.randint(0, len(data))
    end = start + chance.choice([0, 0, 1, 40, 200, len(data)] if len(data) < 9000 else [0, 1, 40])
    new = chance.choice([b"", b"\n", b"- a line\n" * 20, chance.randbytes(chance.randint(1, 300))])
    return data[:start] + new + data[end:]


@pytest.mark.parametrize("size", [0, 1, 500, 70_000, 200_000])
def test_git_reads_back_every_version(tmp_path, size):
    chance, pack, versions = random.Random(size), Pack(), {}
    data = chance.randbytes(size)
    for _ in range(130):
        versions[pack.add(ObjectType.BLOB, data, "index")] = data
        for _ in range(chance.randint(0, 3)):
            data = edited(data, chance)

    repository = pygit2.init_repository(tmp_path / "store.git", bare=True)
    command = ["git", f"--git-dir={repository.path}", "index-pack", "--strict", "--stdin"]
    subprocess.run(command, input=pack.encode(), check=True, capture_output=True)

    assert {str(name): repository[name].data for name in repository.odb} == versions
    assert len(pack.encode()) < 4 * size + 500 * len(versions)
