import subprocess
import sys

import pytest


@pytest.fixture
def shop(world):
    shop = world.host("laptop", remote=False).checkout("code/shop").open()
    shop.write("deploy.md", "Deploys go out on \x1b[2J every Tuesday.\n").host.look()
    return shop


def test_history_names_the_version_that_said_it_and_edits_on_disk_count(shop):
    said = shop.files()["deploy.md"]
    assert "Tuesday" in (text := shop.host.run("search", "tuesday").text) and "\x1b" not in text
    shop.write("deploy.md", "Deploys go out on Thursday.\n")
    (hit,) = shop.host.json("search", "tuesday", "--history", cwd=shop.path)
    assert (hit["project"], hit["note"], hit["current"]) == ("shop", "deploy.md", False)
    assert shop.host.run("show", "deploy", "--at", hit["commit"]).stdout == said


def test_the_directory_picks_the_project_and_elsewhere_orphans_count(shop):
    orphan = shop.host.paths.projects / "-gone-blog" / "memory"
    orphan.mkdir(parents=True)
    (orphan / "posts.md").write_text("Posts go out on Tuesday.\n")
    (shop.path / "src").mkdir()
    shop.host.look()

    def notes(*options, cwd=shop.path / "src"):
        return {hit["note"] for hit in shop.host.json("search", "tuesday", *options, cwd=cwd)}

    assert notes() == notes("--project", shop.path, cwd=None) == {"deploy.md"}
    assert notes("--all") == notes(cwd=None) == {"deploy.md", "posts.md"}
    assert "nearest: shop" in shop.host.run("search", "x", "--project", "shp", check=False).text


@pytest.mark.ci
def test_a_search_with_nothing_new_does_not_load_pygit2(shop):
    command = [sys.executable, "-X", "importtime", "-m", "memsync_cli", "search", "tuesday"]
    options = {"env": shop.host.environment, "cwd": shop.path, "capture_output": True}
    first, second = (subprocess.run(command, check=True, **options) for _ in range(2))
    assert b"pygit2" in first.stderr and b"pygit2" not in second.stderr
    assert b"deploy.md" in second.stdout


def test_a_query_is_read_in_an_ascii_locale_too(shop):
    shop.write("zh.md", "每周四部署。\n")
    shop.host.environment |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert [hit["snippet"] for hit in shop.host.json("search", "部署")] == ["每周四部署。"]


def test_a_whole_question_gets_the_nearest_notes_marked_as_such(shop):
    question = ["search", "how", "do", "we", "cut", "a", "release"]
    shop.write("releases.md", "Releases are cut from main.\n").write("cat.md", "How we do a cat.\n")
    said = shop.host.run(*question, cwd=shop.path).text
    assert "No note has every word" in said and "releases.md" in said and "partial match" in said
    assert "cat.md" not in said and shop.host.json(*question) == []
    shop.write("faq.md", "How do we cut a release? Ask.\n")
    assert "releases.md" not in shop.host.run(*question, cwd=shop.path).text
    found = [(hit["note"], hit["partial"]) for hit in shop.host.json(*question, "--any")]
    assert found == [("faq.md", False), ("releases.md", True)]


def test_history_has_a_word_that_gave_way_to_another_with_its_stem(shop):
    shop.write("fair.md", "Ask the organizer.\n").host.look()
    shop.write("fair.md", "Ask the organizing team.\n")
    found = shop.host.json("search", "organizer", "--history")
    assert [hit["snippet"] for hit in found if not hit["current"]] == ["Ask the organizer."]
