import shutil

import pytest

from memsync.store import reasons
from memsync.store.records import Reason
from support.world import INDEX, git

DEPLOY = """---
name: Release process
description: How releases reach production
modified: 2026-01-0{stamp}T10:00:00Z
---
Deploys go out on {day}, after the smoke test.

Roll back with the {colour} button.
"""
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def deploy(day="Tuesday", colour="red", stamp=1):
    return DEPLOY.format(day=day, colour=colour, stamp=stamp)


def story(done, *fields):
    return [tuple(entry[field] for field in fields or ("note", "action")) for entry in done.json]


def rename(checkout, old, new):
    (checkout.folder / old).rename(checkout.folder / new)


def test_a_note_is_followed_through_a_rename_with_machine_branch_and_words(world, run, save):
    a, b = world.pair("other.md")
    save(a, "deploys.md", deploy())
    rename(a, "deploys.md", "deploy-process.md")
    world.sync(a, b)
    git(b.path, "switch", "-qc", "release/2.4")
    save(b, "deploy-process.md", deploy("Thursday", stamp=2))

    assert story(run(b, "log", "deploy", "--json"), "note", "action", "machine", "branch") == [
        ("deploy-process.md", "changed", "workstation", "release/2.4"),
        ("deploy-process.md", "renamed", "laptop", "main"),
        ("deploys.md", "added", "laptop", "main"),
    ]
    out = run(b, "log", "deploys").out
    assert out.startswith("deploy-process.md · shop · 3 versions on 2 machines\n")
    assert "Deploys go out on [-Tuesday-]{+Thursday+}, after the smoke test." in out
    assert "from deploys.md" in out and "How releases reach production" in out
    assert "modified" not in run(b, "log", "deploy", "-p").out


def test_a_copy_and_a_deletion_moments_later_are_a_rename(shop, run, save):
    save(shop, "other.md", "Something else.\n")
    save(shop, "deploys.md", deploy())
    save(shop, "releases.md", deploy("Friday"))
    shop.delete("deploys.md")
    assert story(run(shop, "log", "releases", "--json")) == [
        ("releases.md", "renamed"),
        ("releases.md", "added"),
        ("deploys.md", "added"),
    ]
    assert "goes on as releases.md" in run(shop, "log", "deploys").out
    run(shop, "restore", "deploys")
    assert (shop.read("deploys.md"), shop.read("releases.md")) == (deploy(), deploy("Friday"))


def test_deleting_one_of_two_old_twins_is_no_rename(world, shop, run, save):
    save(shop, "deploys.md", deploy())
    save(shop, "releases.md", deploy())
    world.skip(3600)
    shop.delete("deploys.md")
    assert story(run(shop, "log", "releases", "--json")) == [("releases.md", "added")]


def test_a_name_that_a_rename_freed_starts_a_new_note(shop, run, save):
    save(shop, "a.md", deploy())
    rename(shop, "a.md", "b.md")
    shop.host.look()
    save(shop, "a.md", "Quite another matter.\n")
    assert story(run(shop, "log", "a", "--json")) == [("a.md", "added")]
    assert story(run(shop, "log", "b", "--json")) == [("b.md", "renamed"), ("a.md", "added")]


@pytest.mark.parametrize("stamp", ["modified: 2026-02-02\n", "metadata:\n  modified: 2026-02-02\n"])
def test_a_new_stamp_is_no_change_but_is_still_a_version(shop, run, save, stamp):
    save(shop, "a.md", "---\nname: a\n---\nText.\n")
    save(shop, "a.md", stamped := f"---\nname: a\n{stamp}---\nText.\n")
    assert story(run(shop, "log", "--json")) == [("a.md", "added")]
    assert run(shop, "show", "a").out == stamped


@pytest.mark.ci
def test_only_merges_that_joined_two_edits_of_a_note_are_listed(world, run, save):
    a, b = world.pair("x.md", "y.md")
    save(a, "deploy.md", deploy())
    world.sync(a, b)
    save(a, "x.md", "Changed here.\n")
    save(b, "y.md", "Changed there.\n")
    world.sync(a, b)
    assert ("merged",) not in story(run(a, "log", "--json"), "action")

    rename(a, "deploy.md", "ship.md")
    save(a, "ship.md", deploy("Thursday"))
    save(b, "deploy.md", deploy(colour="blue"))
    world.sync(a, b)
    assert story(run(a, "log", "ship", "--json")) == [
        ("ship.md", "merged"),
        ("deploy.md", "changed"),
        ("ship.md", "renamed"),
        ("deploy.md", "added"),
    ]
    assert "laptop and workstation" in run(b, "log", "ship").out
    wrote = {line["text"]: line["machine"] for line in run(a, "blame", "ship", "--json").json}
    assert wrote["Deploys go out on Thursday, after the smoke test."] == "laptop"
    assert wrote["Roll back with the blue button."] == "workstation"


def test_the_index_entry_that_lost_a_merge_is_shown(world, run, save):
    a, b = world.pair("x.md")
    save(a, INDEX, "- [x.md](x.md) — deploys are on Tuesday\n")
    save(b, INDEX, "- [x.md](x.md) — deploys are on Thursday\n")
    world.sync(a, b)
    assert "Tuesday" not in a.read(INDEX)
    merge = run(a, "log", INDEX, "--json").json[0]
    lost = "- [x.md](x.md) — deploys are on Tuesday"
    assert merge["overruled"] == [{"machine": "laptop", "text": lost}]
    assert f"laptop had instead: {lost}" in run(b, "log", INDEX).out


def test_an_edit_that_outweighed_a_deletion_is_explained(world, run, save):
    a, b = world.pair("x.md", "y.md")
    save(b, "x.md", "Still needed.\n")
    a.delete("x.md")
    world.sync(a, b)
    assert "one side deleted it" in run(a, "log", "x").out
    assert run(a, "show", "x").out == "Still needed.\n"


def test_a_join_keeps_both_pasts(shop, run, save):
    other = shop.host.checkout("code/other").open()
    save(shop, "a.md", "From the shop.\n")
    run(shop, "log")
    save(other, "a.md", "Written elsewhere, about cats.\n")
    shop.host.link(shop, other)
    shop.host.look()
    for checkout in (shop, other):
        actions = story(run(checkout, "log", "a", "--json"), "action")
        assert actions == [("merged",), ("added",), ("added",)]
    assert len(run(shop, "projects", "--json").json) == 1


def test_a_wrong_clock_does_not_reorder_a_notes_versions(world, run, save):
    _, b = world.pair("x.md")
    b.host.skew = -86_400
    save(b, "x.md", "Later, by a slow clock.\n")
    assert story(run(b, "log", "x", "--json"), "machine") == [("workstation",), ("laptop",)]


def test_filters(shop, run, save):
    for days in (30, 20, 10):
        save(shop, "a.md", f"Written {days} days ago.\n", days_ago=days)
    new, middle, old = (entry["commit"] for entry in run(shop, "log", "--json").json)

    def commits(*options):
        return [entry["commit"] for entry in run(shop, "log", "--json", *options).json]

    assert commits("-n", 1) == [new]
    assert commits("--since", "25d") == commits("--since", middle[:7]) == [new, middle]
    assert commits("--until", "2 weeks ago") == commits("--until", middle) == [middle, old]
    assert commits("--machine", "LAPTOP") == [new, middle, old]
    assert "There are: laptop" in run(shop, "log", "--machine", "desk", code=1).err
    assert "ambiguous" in run(shop, "log", "--since", "03/04/2026", code=2).err
    said = run(shop, "log", "--since", "\x1b[2Jsoon", code=2).err
    assert "\nTry 2026-03-04" in said and "\x1b" not in said


def test_outside_a_project_all_are_covered(shop, run, save):
    blog = shop.host.checkout("code/blog").open()
    save(shop, "style.md", "Tabs.\n")
    save(blog, "style.md", "Short posts.\n")
    save(blog, "topics.md", "Cats.\n")
    everything = [("blog", "topics.md"), ("blog", "style.md"), ("shop", "style.md")]
    assert story(run(shop.host, "log", "--json"), "project", "note") == everything
    assert story(run(shop, "log", "--all", "--json"), "project", "note") == everything
    assert story(run(shop, "log", "--json"), "project", "note") == everything[2:]
    assert run(shop.host, "show", "topics").out == "Cats.\n"
    assert "style.md in blog\n  style.md in shop" in run(shop.host, "log", "style", code=1).err
    assert run(shop, "show", "style", "--project", "blog").out == "Short posts.\n"
    assert run(shop, "show", blog.folder / "style.md").out == "Short posts.\n"


def test_ways_to_name_a_note(shop, run, save):
    save(shop, "ops/deploy_steps.md", deploy())
    save(shop, "steps.md", "Stairs.\n")
    for name in ("ops/deploy_steps.md", "deploy_steps", "Deploy Steps", "release process", "epl"):
        assert run(shop, "show", name).out == deploy()
    assert run(shop, "show", "steps").out == "Stairs.\n"
    assert "fits 2 notes" in run(shop, "log", "step", code=1).err
    assert "nearest:\n  ops/deploy_steps.md" in run(shop, "log", "deplyo", code=1).err
    assert "There is no note" in run(shop, "log", "", code=1).err


def test_unrecorded_edits_and_a_checkout_that_just_moved_are_seen(shop, run, save):
    save(shop, "a.md", "One.\n")
    save(shop.host.checkout("code/blog").open(), "a.md", "Not this one.\n")
    shop.write("a.md", "Two.\n")
    assert run(shop, "show", "a").out == "Two.\n"
    moved = shop.move("code/store")
    assert story(run(moved, "log", "--json"), "project", "action") == [
        ("store", "changed"),
        ("store", "added"),
    ]


def test_with_nothing_to_record_no_pass_is_run(shop, run, save, monkeypatch):
    save(shop, "a.md", "One.\n")
    save(shop, "held.md", SECRET)
    monkeypatch.setattr(shop.host, "machine", None)
    run(shop, "log")


def test_the_prompt_behind_a_version_is_shown(shop, run, save):
    save(shop, "a.md", "One.\n")
    project = shop.project()
    with shop.host.machine().locked() as tx:
        blob = tx.store.blob_at(project.tip, "a.md")
        reasons.add(
            tx.writer(), project.branch.key, Reason("a.md", blob, "c1", "remember the number")
        )
    assert "remember the number" in run(shop, "log", "a").out
    assert story(run(shop, "log", "--json"), "prompt", "conversation") == [
        ("remember the number", "c1")
    ]


def test_held_versions_are_listed_without_their_secret(shop, run, save):
    save(shop, "ci.md", "The token is in the vault.\n")
    save(shop, "ci.md", f"The token is {SECRET}.\n")
    save(shop, "new.md", f"Use {SECRET} here.\n")
    held, _ = entries = run(shop, "log", "ci", "--json").json
    assert [entry["held"] for entry in entries] == [True, False]
    for command in (["log"], ["log", "-p"], ["log", "-p", "--json"], ["show", "new"]):
        out = run(shop, *command).out
        assert "[redacted]" in out and SECRET not in out
    assert run(shop, "show", "ci", "--at", held["commit"]).out == "The token is [redacted].\n"
    assert run(shop, "show", "ci").out == "The token is in the vault.\n"


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("with spaces.md", lambda text: text.encode("utf-16")),
        ("部署.md", lambda text: f"\ufeff{text}".encode("utf-16-be")),
        ("-dash.md", lambda text: text.encode("latin-1")),
        ("bom.md", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("mac.md", lambda text: text.replace("\n", "\r").encode()),
        ("nul.md", lambda text: text.encode() + b"\0"),
    ],
)
def test_a_note_is_read_however_it_was_saved(shop, run, save, name, encode):
    save(shop, name, encode(deploy("Tuesday at the café")))
    save(shop, name, encode(deploy("Tuesday at the café", stamp=2)))
    save(shop, name, data := encode(deploy("Friday at the café", stamp=3)))
    out = run(shop, "log", f"./{name}").out
    assert "2 versions" in out and "How releases reach production" in out
    assert "on [-Tuesday-]{+Friday+} at the café, after" in out
    assert "modified" not in out
    assert run(shop, "show", "--", name).data == data
    assert "Friday at the café" in run(shop, "blame", "release process").out


def test_empty_and_binary_files(shop, run, save):
    save(shop, "empty.md", "")
    save(shop, "logo.png", b"\x89PNG\0\1")
    save(shop, "logo.png", b"\x89PNG\0\1\2")
    out = run(shop, "log", "-p").out
    assert "not text: 6 → 7 bytes" in out and "empty.md" in out
    assert run(shop, "show", "empty").data == b""
    assert run(shop, "blame", "empty", "--json").json == []
    assert "not text" in run(shop, "blame", "logo", code=1).err


def test_escape_sequences_take_no_effect(shop, run, save):
    save(shop, "a\x1b[2J.md", "One \x1b]0;title\x07 [bold]x[/bold], and plenty of other words.\n")
    for command in (["log"], ["log", "-p"], ["blame", "a"], ["diff"]):
        out = run(shop, *command).out
        assert "\x1b" not in out and "[bold]x[/bold]" in out


def test_the_cache_changes_no_answer(shop, run, save):
    save(shop, "a.md", "One.\n")
    run(shop, "log")
    save(shop, "a.md", "Two.\n")
    grown, derived = run(shop, "log", "--json").json, shop.host.paths.derived
    files = [path for path in derived.rglob("*") if path.is_file()]
    assert len(grown) == 2 and {path.stat().st_mode & 0o777 for path in files} == {0o600}
    for file in files:
        file.write_bytes(file.read_bytes().replace(b"a.md", b"b.md")[:-1] + b"]")
    assert run(shop, "log", "--json").json == grown
    shutil.rmtree(derived)
    derived.write_text("in the way")
    assert run(shop, "log", "--json").json == grown


def test_projects(world, run):
    a, _ = world.pair("x.md", "y.md")
    (shop,) = run(a.host, "projects", "--json").json
    assert (shop["name"], shop["notes"], shop["id"]) == ("shop", 2, a.project().branch.id)
    assert (shop["folders"], shop["checkouts"]) == ([str(a.folder)], [str(a.path)])
    assert shop["machines"] == ["laptop", "workstation"]
    assert "···········█  ~/code/shop  laptop, workstation" in run(a, "projects").out
