"""Which command lines a guard on some words meets."""

import pytest

from memsync.conversation.commands import commands_in
from memsync.conversation.guarding import _is_met
from memsync.notes.guards import Guard


def meets(words, line):
    return _is_met(Guard("block", (words,), ()), commands_in(line), [])


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "make && git push origin main || true",
        "(cd web; git push) | tee log",
        "echo $(git push) `true`",
        'echo "done: $(git push)"',
        "A=1 /usr/bin/git -C .. -c a=b --git-dir=.git push",
        "G=git; $G push",
        'C="git push"; $C -f',
        "for verb in fetch push; do git ${verb}; done",
        "sh -c 'git push'",
        "bash -lc \"cd x && sh -c 'git push'\"",
        "eval 'git push'",
        "bash <<'END'\ngit push\nEND",
        "sh <<< 'git push'",
        "sudo -u ci env A=1 timeout 60 nohup git push &",
        "echo origin | xargs -n 1 git push",
        "find . -name .git -execdir git push ';'",
        "if true; then git 'pu'\"sh\"; fi",
        "git \\\n  push",
        "git >/dev/null push",
        "\\git push",
        "$(which git) push",
        "cat <<END | git push\nx\nEND",
        "cat <<END\n$(git push)\nEND",
        "true && " * 3000 + "git push",
    ],
    ids=lambda line: line[-50:],
)
def test_it_is_met_however_it_is_run(line):
    assert meets("git push", line)


@pytest.mark.parametrize(
    "line",
    [
        "echo git push",
        "echo 'git push' \"; git push\"",
        "git commit -m 'git push'",
        "git commit -m push",
        "git commit -F - <<'END'\ngit push\n$(git push)\nEND",
        "cat > deploy.sh <<END\ngit push\nEND",
        "ls # git push",
        "git stash push",
        "git --no-pager log --grep push",
        "git pushx",
        "grep -r 'git push' .",
        "command -v git push",
        "python -c 'print(\"git push\")'",
        "echo 'unclosed \0 \ud800 ((",
        "",
    ],
)
def test_words_that_are_not_run_do_not_count(line):
    assert not meets("git push", line)


@pytest.mark.parametrize(
    ("words", "line", "is_met"),
    [
        ("git push --force", "git push origin main --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push origin main", "git push -u origin main", True),
        ("git push origin main", "git push origin topic", False),
        ("rm -rf", "rm -f -r logs", True),
        ("rm -rf", "rm -frv logs", True),
        ("rm -rf", "rm -f logs", False),
        ("kubectl delete", "kubectl -n prod delete pod a", True),
        ("kubectl --context prod", "kubectl get pods --context prod", True),
        ("kubectl --context prod", "kubectl get pods --context=prod", True),
        ("kubectl --context=prod", "kubectl --context prod get pods", True),
        ("kubectl --context prod", "kubectl --context test get pods", False),
        ("./deploy.sh", "bash scripts/deploy.sh prod", True),
        ("pip install", "python3 -m pip install x", True),
        ("sudo", "sudo ls", True),
    ],
)
def test_options_count_wherever_they_stand(words, line, is_met):
    assert meets(words, line) == is_met


def test_the_files_that_a_line_changes():
    line = "(cd sub && sed -i s/a/b/ a; echo >> b); cp c d 2>&1; cat e > /dev/null; rm ~/f"
    found = [file for one in commands_in(line, "/top", "/me") for file in one.changed_files]
    assert found == ["/top/sub/a", "/top/sub/b", "/top/d", "/me/f"]
