import contextlib
import os
import shutil

import pytest

from support.shared import shared
from support.ui import CHROMIUM, Ui, chromium


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda *given, **named: stack.enter_context(contextlib.closing(Ui(*given, **named)))


@pytest.fixture
def visit(browser, serve):
    """Starts the command and opens its address. No page may have an error or reach elsewhere."""
    problems, contexts = [], []

    def visit(place, **options):
        ui = serve(place, "--no-open")
        contexts.append(browser.new_context(base_url=ui.origin, **options))
        page = contexts[-1].new_page()
        page.ui = ui
        page.on("pageerror", problems.append)
        page.on("console", lambda it: "Content Security" in it.text and problems.append(it.text))
        page.on("request", lambda it: it.url.startswith(ui.origin) or problems.append(it.url))
        page.on("response", lambda it: it.status >= 500 and problems.append(it.text()))
        page.goto(ui.address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def shop(world):
    """A checkout on a machine with no remote."""
    shop = world.host("laptop", remote=False).checkout("code/shop").open()
    shop.fill("deploy.md", "db.md").host.look()
    return shop


@pytest.fixture
def corpus(world):
    """By name, a checkout for each real memory folder, on a machine that syncs."""
    host, found = world.host("laptop"), {}
    for name in ("containers", "recommendarr", "koenvue", "compose-envkit"):
        found[name] = host.checkout(f"code/{name}", f"git@example.com:me/{name}.git").open()
        shutil.copytree(
            shared("corpus") / name,
            found[name].folder,
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        found[name].folder.chmod(0o700)
    host.sync()
    return found
