"""A project is followed through moves, clones and changes of its evidence."""

import json
import shutil

import pytest

from support.world import INDEX, Checkout, eventually, git, index_of

ORIGIN = "git@example.com:me/shop.git"


@pytest.fixture
def laptop(world):
    return world.host("laptop")


def recorded(host, name, *notes, origin=None, **options):
    checkout = host.checkout(name, origin, **options).open().fill(*notes)
    host.look()
    return checkout


def test_one_repository_at_different_paths_with_notes_on_both_is_one_project(world, laptop):
    shop = laptop.checkout("code/shop", ORIGIN).fill("a.md")
    copy = (
        world.host("workstation").checkout("w/other", "https://Example.com/me/shop/").fill("b.md")
    )
    world.sync(shop, copy)
    assert shop.files() == copy.files() and shop.notes() == {"a.md", "b.md"}
    assert len(laptop.projects()) == 1
    assert sorted(shop.read(INDEX).splitlines(True)) == [index_of("a.md"), index_of("b.md")]


@pytest.mark.ci
@pytest.mark.parametrize("repository", [True, False])
def test_a_rename_gets_its_folder_before_the_client_runs(laptop, repository):
    shop = recorded(laptop, "code/shop", "a.md", repository=repository)
    laptop.start()
    store = shop.move("code/store")
    eventually(lambda: store.files() == shop.files())
    assert [(p.branch, p.name) for p in laptop.projects()] == [(shop.project().branch, "store")]
    assert [entry["action"] for entry in laptop.json("log", "a.md", cwd=store.path)] == ["added"]


@pytest.mark.parametrize("how", ["rename", "copy and delete", "move the parent"])
def test_a_move_with_the_service_off_and_no_origin_is_followed(laptop, how):
    shop = recorded(laptop, "code/shop", "a.md")
    moved = Checkout(laptop, laptop.home / "elsewhere" / "shop")
    if how == "rename":
        shop.move("elsewhere/shop")
    elif how == "copy and delete":
        shutil.copytree(shop.path, moved.path)
        shutil.rmtree(shop.path)
    else:
        shop.path.parent.rename(moved.path.parent)
    moved.commit().open().host.look()
    assert moved.files() == shop.files() and len(laptop.projects()) == 1


def test_a_move_to_another_disk_that_is_seen_as_a_copy_first_is_followed(laptop):
    shop = recorded(laptop, "code/shop", "a.md")
    recorded(laptop, "disk/other", "b.md")
    moved = Checkout(laptop, shutil.copytree(shop.path, laptop.home / "disk" / "shop"))
    laptop.look()
    assert not moved.folder.exists()
    shutil.rmtree(shop.path)
    laptop.look()
    assert moved.files() == shop.files()


def test_notes_under_a_name_that_was_never_seen_are_listed_and_one_link_places_them(laptop):
    first = recorded(laptop, "code/first", "a.md")
    second = first.move("code/second").open().write("b.md", "Under the second name.\n")
    third = second.move("code/third").open().write("c.md", "Under the third name.\n")
    laptop.look()
    assert third.notes() == {"a.md", "c.md"}
    [suggestion] = laptop.attention("link")
    assert suggestion.fix == f"memsync link second {third.path}"
    laptop.run(*suggestion.fix.split()[1:], "--yes")
    assert third.notes() == {"a.md", "b.md", "c.md"} and not laptop.attention()


@pytest.mark.parametrize("seen_as_orphan", [False, True])
def test_notes_that_the_new_slug_already_has_are_merged(laptop, seen_as_orphan):
    shop = recorded(laptop, "code/shop", "a.md")
    Checkout(laptop, laptop.home / "code/store").fill("b.md").write("a.md", "Its own.\n")
    if seen_as_orphan:
        laptop.look()
    text, store = shop.read("a.md"), shop.move("code/store")
    laptop.look()
    assert store.notes() == {"a.md", "b.md"} and len(laptop.projects()) == 1
    assert text.strip() in store.read("a.md") and "Its own." in store.read("a.md")
    assert index_of("a.md") in store.read(INDEX) and index_of("b.md") in store.read(INDEX)


@pytest.mark.parametrize("seen_moving", [False, True])
def test_a_running_conversation_still_reaches_the_project_from_the_old_slug(laptop, seen_moving):
    shop = recorded(laptop, "code/shop", "a.md")
    store = shop.move("code/store")
    if seen_moving:
        laptop.look()
    shop.path.mkdir()
    shop.write("late.md", "Written after the move.\n").host.look()
    assert store.read("late.md") and len(laptop.projects()) == 1


def test_a_move_that_leaves_a_symlink_is_a_move(laptop):
    shop = recorded(laptop, "code/shop", "a.md")
    store = shop.move("code/store")
    shop.path.symlink_to(store.path)
    laptop.look()
    assert store.files() == shop.files() and len(laptop.projects()) == 1


def test_a_shallow_clone_is_the_same_project(laptop):
    shop = recorded(laptop, "code/shop", "a.md", origin=ORIGIN).commit()
    git(laptop.home, "clone", "-q", "--depth=1", f"file://{shop.path}", "code/shallow")
    shallow = Checkout(laptop, laptop.home / "code/shallow")
    git(shallow.path, "remote", "set-url", "origin", ORIGIN)
    laptop.look()
    assert shallow.files() == shop.files()


def test_a_checkout_keeps_its_project_while_its_evidence_grows_or_partly_changes(world, laptop):
    shop = recorded(laptop, "code/shop", "a.md", repository=False)
    branch = shop.project().branch
    for step in (
        ["init", "-q"],
        ["commit", "--allow-empty", "-m", "First"],
        ["remote", "add", "origin", "git@example.com:me/first-name.git"],
        ["switch", "--orphan", "pages"],
        ["commit", "--allow-empty", "-m", "Pages"],
        ["remote", "set-url", "origin", ORIGIN],
    ):
        git(shop.path, *step)
        laptop.look()
        assert [project.branch for project in laptop.projects()] == [branch], step
    copy = world.host("workstation").checkout("shop", ORIGIN).open()
    world.sync(shop, copy)
    assert copy.files() == shop.files() and not laptop.attention()


def test_a_rename_at_the_host_keeps_both_machines_together(world):
    shop, copy = world.pair("a.md")
    git(shop.path, "remote", "set-url", "origin", "git@example.com:me/store.git")
    world.sync(shop.write("b.md", "After the rename.\n"), copy)
    assert copy.notes() == {"a.md", "b.md"} and not shop.host.attention()


@pytest.mark.ci
@pytest.mark.parametrize(
    "origins", [(ORIGIN, "work-alias:me/shop.git"), (ORIGIN, None), (None, None)]
)
def test_clones_with_a_host_alias_or_without_an_origin_are_one_project(world, laptop, origins):
    shop = laptop.checkout("code/shop", origins[0]).fill("a.md")
    copy = world.host("workstation").checkout("src/shop", origins[1], clone=shop).fill("b.md")
    world.sync(shop, copy)
    assert shop.notes() == copy.notes() == {"a.md", "b.md"}


def test_plain_directories_are_one_project_at_the_same_place_under_home(world, laptop):
    workstation = world.host("workstation")
    notes = laptop.checkout("writing", repository=False).fill("a.md")
    same = workstation.checkout("writing", repository=False).open()
    other = workstation.checkout("old/writing", repository=False).open()
    world.sync(laptop, workstation)
    assert same.files() == notes.files() and not other.files()


@pytest.mark.parametrize("keyed_on", ["underscores and dots", "a subdirectory", "a worktree"])
def test_an_older_clients_slug_is_the_same_project(laptop, keyed_on):
    shop = laptop.checkout("code/my_shop.v2").fill("a.md")
    old = Checkout(
        laptop, shop.path / "src" if keyed_on == "a subdirectory" else laptop.home / "tree"
    )
    if keyed_on == "a subdirectory":
        old.path.mkdir()
    elif keyed_on == "a worktree":
        git(shop.path, "worktree", "add", "-q", old.path)
    else:
        old.folder = laptop.paths.projects / str(shop.path).replace("/", "-") / "memory"
    old.fill("b.md").host.look()
    shutil.rmtree(old.path, ignore_errors=True)
    laptop.look()
    assert shop.files() == old.files() and shop.notes() == {"a.md", "b.md"}
    assert len(laptop.projects()) == 1


@pytest.mark.parametrize("name", ["code/🚀 rocket", "/".join(["long" * 20] * 3) + "/shop"])
def test_a_path_with_emoji_or_past_the_slugs_limit_is_found(world, laptop, name):
    laptop.environment["CLAUDE_CONFIG_DIR"] = str(laptop.home / "another client")
    shop = laptop.checkout(name, ORIGIN).fill("a.md")
    copy = world.host("workstation").checkout("shop", ORIGIN).open()
    world.sync(shop, copy)
    assert copy.notes() == {"a.md"} and "another client" in str(shop.folder)


def choose_folder(checkout, folder, *, trusted):
    (checkout.path / ".claude").mkdir()
    settings = {"autoMemoryDirectory": str(folder)}
    (checkout.path / ".claude" / "settings.json").write_text(json.dumps(settings))
    record = {"projects": {str(checkout.path): {"hasTrustDialogAccepted": trusted}}}
    checkout.host.paths.client_record.write_text(json.dumps(record))
    checkout.folder = folder
    return checkout


@pytest.mark.ci
@pytest.mark.parametrize("trusted", [True, False])
def test_a_checkouts_own_memory_directory_counts_once_trusted_or_tracked(world, laptop, trusted):
    shop = choose_folder(laptop.checkout("shop", ORIGIN), laptop.home / "notes", trusted=trusted)
    copy = world.host("workstation").checkout("shop", ORIGIN).open()
    world.sync(shop.fill("a.md"), copy)
    assert bool(copy.notes()) == trusted
    laptop.run("track", shop.folder, "--checkout", shop.path)
    copy.host.sync()
    assert copy.notes() == {"a.md"}


@pytest.mark.parametrize("target", [".ssh", ".claude", "."])
def test_not_even_a_trusted_checkout_points_memsync_at_private_files(world, laptop, target):
    shop = choose_folder(laptop.checkout("shop", ORIGIN), laptop.home / target, trusted=True)
    shop.write("id_test", "private\n").host.sync()
    assert not laptop.projects()
    assert "more than notes" in laptop.run("track", shop.folder, check=False).text


def test_a_user_wide_memory_directory_is_one_project(world, laptop):
    folders = []
    for host in (laptop, world.host("workstation")):
        host.paths.client.mkdir()
        (host.paths.client / "settings.json").write_text('{"autoMemoryDirectory": "~/memory"}')
        folders.append(host.checkout(f"{host.name}-work"))
        folders[-1].folder = host.home / "memory"
        folders[-1].fill(f"{host.name}.md")
    world.sync(*folders)
    assert folders[0].notes() == folders[1].notes() == {"laptop.md", "workstation.md"}
    assert [project.name for project in laptop.projects()] == ["all-projects"]


def test_projects_that_were_recorded_alone_become_one_with_both_histories(world):
    checkouts = []
    for name in ("laptop", "workstation"):
        checkouts.append(recorded(world.host(name, remote=False), "shop", "a.md", origin=ORIGIN))
        checkouts[-1].write(f"{name}.md", f"First on {name}.\n").host.look()
        checkouts[-1].write(f"{name}.md", f"Second on {name}.\n").host.look()
        checkouts[-1].host.connect()
    world.sync(*checkouts)
    shop, copy = checkouts
    assert shop.files() == copy.files() and len(shop.host.projects()) == 1
    assert "First on laptop." in copy.history() and "First on workstation." in shop.history()


@pytest.mark.ci
def test_a_fresh_clone_beside_known_checkouts_is_filled_before_the_client_runs(world, laptop):
    shop = laptop.checkout("code/shop", ORIGIN).fill("a.md")
    workstation = world.host("workstation")
    workstation.checkout("src/other").fill("b.md")
    world.sync(laptop, workstation)
    workstation.start()
    clone = workstation.checkout("src/shop", ORIGIN)
    eventually(lambda: clone.files() == shop.files())


def test_an_old_hand_copy_catches_up_and_nothing_comes_back_from_the_dead(world, laptop):
    shop = recorded(laptop, "shop", "a.md", "b.md", "c.md", origin=ORIGIN)
    copy = world.host("workstation").checkout("shop", ORIGIN)
    for name, content in shop.files().items():
        copy.write(name, content)
    shop.write("a.md", "Edited since.\n").write(INDEX, index_of("a.md", "c.md")).delete("b.md")
    expected = shop.files()
    world.sync(shop, copy)
    assert shop.files() == copy.files() == expected


def test_a_hand_copy_that_was_recorded_before_the_remote_catches_up_too(world, laptop):
    shop = recorded(laptop, "shop", "a.md", "b.md", "c.md", origin=ORIGIN)
    copy = world.host("workstation").checkout("shop", ORIGIN)
    for name, content in shop.files().items():
        copy.write(name, content)
    copy.host.look()
    shop.write("a.md", "Edited since.\n").write(INDEX, index_of("a.md", "c.md")).delete("b.md")
    expected = shop.files()
    world.sync(shop, copy)
    assert shop.files() == copy.files() == expected


def test_the_users_own_memory_syncs_and_nothing_else_of_the_clients(world, laptop):
    workstation = world.host("workstation")
    wanted = ["CLAUDE.md", "rules/style/python.md", "agent-memory/reviewer/MEMORY.md"]
    private = ["settings.json", ".credentials.json", "history.jsonl", "projects/x/1.jsonl"]
    for name in wanted + private:
        (laptop.paths.client / name).parent.mkdir(parents=True, exist_ok=True)
        (laptop.paths.client / name).write_text("private" if name in private else name)
    (laptop.paths.client / "rules/linked.md").symlink_to(laptop.paths.client / "settings.json")
    workstation.paths.client.mkdir()
    world.sync(laptop, workstation)
    assert not laptop.projects()
    world.sync(laptop.configure(user_memory=True), workstation.configure(user_memory=True))
    files = (path for path in workstation.paths.client.rglob("*") if path.is_file())
    assert {str(p.relative_to(workstation.paths.client)) for p in files} == {*wanted, ".memsync"}
    assert "private" not in world.everything_pushed()
    assert ["linked.md" in need.message for need in laptop.attention()] == [True]


def test_losing_the_registry_loses_no_project(world, laptop):
    shop = recorded(laptop, "code/shop", "a.md")
    store = shop.move("code/store")
    laptop.look()
    laptop.paths.registry.unlink()
    shop.write("b.md", "In the old folder.\n").host.look()
    assert len(laptop.projects()) == 1 and store.notes() == {"a.md", "b.md"}
