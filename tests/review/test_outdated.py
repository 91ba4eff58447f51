import os
import shutil
import time

import pytest

from memsync.history.project import History
from memsync.notes.citations import cited_paths
from memsync.projects.reader import Reader
from memsync.review.findings import Reviewed
from memsync.review.outdated import CheckoutFiles, gone
from memsync.review.survey import gone_from
from memsync.system.git import Git
from memsync.units import DAY
from support import team
from support.world import git

SCRIPT = "bin/deploy.sh"


class CountingGit(Git):
    calls = 0

    def run(self, *arguments, **options):
        self.calls += 1
        return super().run(*arguments, **options)


@pytest.fixture
def shop(world):
    return world.host("laptop", remote=False).checkout("code/shop").open()


def ago(days):
    return int(time.time() - days * DAY)


def commit(top, *options, days=0):
    git(top, "add", "--all")
    git(top, "commit", "--allow-empty", "-qm", "Change", f"--date=@{ago(days)}", *options)
    return git(top, "rev-parse", "HEAD")


def add(top, *paths, days=100):
    for path in paths:
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text(f"All about {path}\n" * 5)
    return commit(top, days=days)


def remove(top, *paths, days=0):
    git(top, "--literal-pathspecs", "rm", "-rq", "--", *paths)
    return commit(top, days=days)


def move(top, old, new):
    (top / new).parent.mkdir(parents=True, exist_ok=True)
    git(top, "mv", old, new)
    return commit(top)


def found(*tops, text=f"Run {SCRIPT}.", at=None, days=50, using=None):
    note = Reviewed("a.md", text, ago(days), lambda _: ago(days), lambda _: at)
    checkouts = [CheckoutFiles(Reader(using or Git({})), top, os.path.lexists) for top in tops]
    return [one[:3] for _, one in gone([note], checkouts, ())]


def clone(top, name, *options):
    git(top.parent, "clone", "-q", *options, f"file://{top}", name)
    return top.parent / name


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Run `./bin/a.sh`, then bin/a.sh (see src/b.py:42).", ["bin/a.sh", "src/b.py"]),
        (
            "`a/b.py:4-9`, a/c.py#L4, `t/d.py::test_x`, a/e.py:1:2:",
            ["a/b.py", "a/c.py", "a/e.py", "t/d.py"],
        ),
        ("In `legacy/`, **src/old/** and _a/b.py_.", ["legacy", "src/old", "a/b.py"]),
        ("`docs/User Guide.md` and `My Notes/a.md`", ["docs/User Guide.md", "My Notes/a.md"]),
        (
            "`bin/a.sh --to=etc/b.yml` and `cat 'a/b c.md' -n`",
            ["bin/a.sh", "etc/b.yml", "a/b", "c.md", "a/b c.md"],
        ),
        (
            "[guide](docs/a.md#top), Makefile, .env, setup.py",
            ["docs/a.md", "Makefile", ".env", "setup.py"],
        ),
        (
            "`app/(shop)/[id]/page.tsx`, pkg/__init__.py",
            ["app/(shop)/[id]/page.tsx", "pkg/__init__.py"],
        ),
        (
            "Viz účty/přehled.md, 文档/说明.md，请看src/a.py文件",
            ["účty/přehled.md", "文档/说明.md", "src/a.py"],
        ),
        ("https://x.test/a/b.md /etc/hosts ~/a.md ../a.md a/../b me@x.test git@x.test:a/b", []),
        ("e.g. 1.2.3, v2.0, 3/4, `src/*.py`, `<name>/a.md`, $HOME/a, [[a.md]], `build`", []),
        ("`--output=/tmp/a` `:(glob)a/b` `-rf/x` `a/\0b`", []),
    ],
)
def test_what_a_text_cites(text, paths):
    assert sorted(cited_paths(text)) == sorted(paths)


def test_review_names_the_commit_and_the_new_path(shop):
    add(shop.path, SCRIPT, "src/app.py", "src/db.py")
    shop.write("a.md", f"Run `{SCRIPT}`.\nIt starts in src/app.py:12, with src/db.py.\n")
    shop.host.look()
    (shop.path / "src/db.py").write_text("edited")
    removal, renaming = remove(shop.path, SCRIPT), move(shop.path, "src/app.py", "src/main.py")
    shop.write("a.md", shop.read("a.md") + "An edit elsewhere.\n")
    shop.write("later.md", f"Nobody misses {SCRIPT}.\n", time.time() + 5)
    items = shop.host.json("review", "--kind", "outdated", cwd=shop.path)
    assert [(it["note"], it["line"], it["message"].partition(":")[0]) for it in items] == [
        ("a.md", 1, f"It cites {SCRIPT}, which commit {removal[:7]} removed"),
        ("a.md", 2, f"It cites src/app.py, which commit {renaming[:7]} renamed to src/main.py"),
    ]
    history = History(shop.project(), shop.host.paths)
    assert [it.commit for it in gone_from(history, "a.md", shop.path, {})] == [removal, renaming]
    assert gone_from(history, "none.md", shop.path, {}) == []


def test_a_team_note_is_judged_by_its_own_commit(shop):
    add(team.trust(shop).path, SCRIPT, "old.py")
    (shop.path / team.DIRECTORY).mkdir(parents=True)
    (shop.path / team.DIRECTORY / "a.md").write_text(f"Run {SCRIPT}. We are rid of old.py.\n")
    remove(shop.path, "old.py")
    remove(shop.path, SCRIPT)
    shop.host.look()
    (item,) = shop.host.json("review", cwd=shop.path)
    assert (item["kind"], item["scope"], item["others"]) == ("outdated", "team", [SCRIPT])


@pytest.mark.ci
@pytest.mark.parametrize("path", ["docs/User Guide.md", "účty/přehled.md", "app/[id]/a.ts"])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_any_name_is_taken_literally(shop, path, is_recorded):
    at = add(shop.path, path, "app/i/a.ts")
    removal = remove(shop.path, path)
    remove(shop.path, "app/i/a.ts")
    text = f"See `{path}`."
    assert found(shop.path, text=text, at=at if is_recorded else None) == [(path, removal, None)]


def test_a_directory_is_gone_with_its_last_file_and_renames_are_followed(shop):
    top = shop.path
    at = add(top, "old/a.py", "old/b.py", "lib/x/c.py", "lib/d.py", "e.py")
    remove(top, "old/a.py")
    assert found(top, text="See old/.", at=at) == []
    last, first = remove(top, "old"), move(top, "lib", "src/lib")
    move(top, "src/lib", "pkg")
    renaming = move(top, "e.py", "f.py")
    remove(top, "f.py")
    assert found(top, text="See old/, `lib/` and e.py.", at=at) == [
        ("old", last, None),
        ("lib", first, "pkg"),
        ("e.py", renaming, None),
    ]
    assert found(top, text="lib/ heißt jetzt pkg/.", at=at) == []


@pytest.mark.parametrize("at", [None, "1" * 40, "--output=x"])
def test_without_a_known_commit_the_date_decides(shop, at):
    add(shop.path, SCRIPT, days=100)
    removal = remove(shop.path, SCRIPT, days=20)  # as a rebase leaves it: committed only now
    verdicts = [found(shop.path, at=at, days=days) for days in (200, 100.5, 50, 10)]
    assert verdicts == [[], [(SCRIPT, removal, None)], [(SCRIPT, removal, None)], []]


def test_an_old_note_that_was_recorded_late_goes_by_its_date(shop):
    add(shop.path, SCRIPT)
    removal = remove(shop.path, SCRIPT, days=20)
    assert found(shop.path, at=removal) == [(SCRIPT, removal, None)]


def test_a_removal_counts_that_was_pulled_after_the_sentence_was_written(shop):
    at, removal = add(shop.path, SCRIPT), remove(shop.path, SCRIPT, days=90)
    assert found(shop.path, at=at) == [(SCRIPT, removal, None)]


def test_a_file_that_came_and_went_on_a_merged_branch(shop):
    git(shop.path, "switch", "-qc", "topic")
    at, removal = add(shop.path, SCRIPT), remove(shop.path, SCRIPT)
    git(shop.path, "switch", "-q", "main")
    assert found(shop.path, at=at) == []  # this branch never had it
    git(shop.path, "merge", "-q", "--no-ff", "--no-edit", "topic")
    assert found(shop.path, at=at) == [(SCRIPT, removal, None)]


def test_what_is_ignored_uncommitted_or_about_to_come_back_is_not_gone(shop):
    top, text = shop.path, f"See {SCRIPT}, .env, out/ and a.py."
    at = add(top, SCRIPT, ".env", "out/x", "a.py")
    (top / ".gitignore").write_text(".env\nout/\n")
    removal = remove(top, SCRIPT, ".env", "out")
    behind = clone(top, "behind")
    (behind / "a.py").unlink()
    assert found(behind, text=text, at=at) == [(SCRIPT, removal, None)]
    again = add(top, SCRIPT)
    assert found(behind, at=again, days=-1) == []
    git(behind, "fetch", "-q")
    assert found(behind, at=again) == found(behind, at=at) == []


def test_a_shallow_clone_knows_only_what_it_has(shop):
    at = add(shop.path, SCRIPT)
    commit(shop.path, days=30)
    removal = remove(shop.path, SCRIPT)
    assert found(clone(shop.path, "one", "--depth=1"), at=at) == []
    assert found(clone(shop.path, "two", "--depth=2"), at=at) == [(SCRIPT, removal, None)]


def test_of_several_checkouts_only_one_that_is_behind_may_still_have_it(shop):
    top, at = shop.path, add(shop.path, SCRIPT)
    other = clone(top, "other")
    git(top, "switch", "-qc", "topic")
    removal = remove(top, SCRIPT)
    assert found(top, other, at=at) == []
    git(top, "branch", "-f", "main")
    assert found(other, top, top.parent / "none", at=at) == [(SCRIPT, removal, None)]
    git(other, "pull", "-q")
    add(other, SCRIPT)
    assert found(top, other, at=at) == []


def test_without_a_checkout_or_git_nothing_is_gone(shop):
    at = add(shop.path, SCRIPT, "sub/a")
    remove(shop.path, SCRIPT)
    assert found(at=at) == found(shop.path / "sub", at=at) == []
    assert found(shop.path, at=at, using=Git({"PATH": str(shop.path)})) == []
    shutil.rmtree(shop.path / ".git/objects")
    assert found(shop.path, at=at) == []


def test_a_sentence_may_tell_of_a_removal_that_is_not_yet_committed(shop):
    at = add(shop.path, SCRIPT)
    remove(shop.path, SCRIPT)
    for text in (
        "`{}` was removed.",
        "{} and a.sh have been deleted.",
        "We removed the old `{}`.",
        "Deleted: a.sh, {}",
        "{} no longer exists.",
        "Use make instead of {}.",
    ):
        assert found(shop.path, text=text.format(SCRIPT), at=at) == [], text
    for text in (
        "Old rows are deleted by {}.",
        "It moved to {}.",
        "{} deleted the cache once.",
        "Old builds are removed in {}.",
        "```\n./{} --now\n```",
    ):
        assert found(shop.path, text=text.format(SCRIPT), at=at), text


def test_git_is_not_asked_about_paths_that_exist_and_only_once_about_the_rest(shop):
    at, counting = add(shop.path, SCRIPT), CountingGit({})
    assert (found(shop.path, at=at, using=counting), counting.calls) == ([], 0)
    text = "\n".join(f"Use this/that{number}." for number in range(200))
    assert (found(shop.path, text=text, at=at, using=counting), counting.calls) == ([], 3)
