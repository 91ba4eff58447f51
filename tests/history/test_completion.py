import shlex
import shutil
import subprocess

import pytest

from support.world import MEMSYNC


def test_commands_options_notes_and_projects_are_offered(shop, run, save):
    save(shop, "deploy steps.md", "One.\n")
    save(shop.host.checkout("code/blog").open(), "drafts.md", "Two.\n")

    def offered(*words):
        return run(shop, "completion", "bash", "--", *words).out.splitlines()

    assert offered("res") == ["resolve", "restore", "resume"]
    assert offered("log", "--s") == ["--since", "--summary"]
    assert offered("log", "-n", "3", "d") == offered("restore", "x", "") == ["deploy steps.md"]
    assert offered("show", "--project", "blog", "") == ["drafts.md"]
    assert offered("empty", "") == offered("log", "--project", "=", "") == ["blog", "shop"]
    assert offered("log", "--project=b") == ["--project=blog"]
    assert offered("log", "--machine", "") == ["laptop"]
    assert offered("resolve", "x", "--keep", "o") == ["older"]
    assert offered("show", "x", "") == offered("nonsense", "") == []
    assert offered("log", "--project", "nonsense", "") == []


@pytest.mark.parametrize(
    ("shell", "script", "expected"),
    [
        (
            "bash",
            'eval "$(memsync completion bash)"; COMP_WORDS=(memsync log de); COMP_CWORD=2; '
            '_memsync; echo "${COMPREPLY[@]}"',
            r"deploy\ \$\(steps\).md",
        ),
        (
            "fish",
            "memsync completion fish | source; complete -C 'memsync log de'",
            "deploy $(steps).md",
        ),
    ],
)
def test_the_script_works_in_the_shell(shop, save, tmp_path, shell, script, expected):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    save(shop, "deploy $(steps).md", "One.\n")
    program = tmp_path / "memsync"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(MEMSYNC)} "$@"\n')
    program.chmod(0o700)
    environment = shop.host.environment | {"PATH": f"{tmp_path}:{shop.host.environment['PATH']}"}
    done = subprocess.run(
        [shell, "-c", script], cwd=shop.path, env=environment, capture_output=True
    )
    assert done.stdout.decode().strip() == expected
