"""The README's picture of the web page: ``PYTHONPATH=tests python -m support.picture``."""

import contextlib
import tempfile
import time

from support.shared import ROOT
from support.ui import Ui, chromium, click, write_for
from support.world import INDEX, World, git

DEPLOY = """\
---
name: deploy
description: How a release reaches production, and what to check first
type: project
modified: {stamp}
---
Releases go out on **{day}**, from `main`, once the nightly build is green.

## Steps

1. Run the [[migrations]] on staging, and wait for the replica to catch up.
2. Tag the commit: `make release VERSION=x.y.z`.
3. Watch the checkout error rate for {minutes} minutes.
{more}"""
ROLLBACK = """
## If it goes wrong

Roll back with `make rollback`. **Never** revert a migration by hand, since the order service
reads both schemas for a day.
"""
OTHERS = {
    "migrations.md": "Migrations run before the code, and must work with the old version",
    "flaky-tests.md": "The checkout tests share one Redis database, so use a single worker",
}


def tell(world):
    """A few weeks in the life of one note, on two machines."""
    laptop = world.host("laptop").checkout("code/shop", "git@example.com:acme/shop.git")
    desk = world.host("workstation").checkout(
        "src/shop", "https://example.com/acme/shop", clone=laptop
    )
    for name, text in OTHERS.items():
        laptop.write(name, f"---\ndescription: {text}\ntype: project\n---\n{text}.\n")
    laptop.write(INDEX, "".join(f"- [{name}]({name})\n" for name in ("deploy.md", *OTHERS)))
    desk.open()
    for checkout, days_ago, branch, prompt, *words in (
        (laptop, 40, "main", "Remember how we did that release", "Tuesday", "ten", ""),
        (desk, 19, "fix-checkout", "The errors only showed after half an hour", "Tuesday", 40, ""),
        (laptop, 5, "hotfix", "Note the rollback, we need it next time", "Tuesday", 40, ROLLBACK),
        (laptop, 0.1, "main", "We moved the release to Thursdays", "Thursday", 40, ROLLBACK),
    ):
        git(checkout.path, "switch", "-qC", branch)
        moment = time.time() - days_ago * 86_400
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
        text = DEPLOY.format(
            stamp=stamp, **dict(zip(("day", "minutes", "more"), words, strict=True))
        )
        write_for(checkout, prompt, "deploy.md", text, moment)
        world.sync(checkout, desk if checkout is laptop else laptop)
    return laptop, desk


def main():
    with tempfile.TemporaryDirectory() as directory, chromium(directory) as browser:
        laptop, _ = tell(World(directory))
        with contextlib.closing(Ui(laptop, "--no-open")) as ui:
            page = browser.new_page(
                viewport={"width": 1100, "height": 720}, device_scale_factor=1.5
            )
            page.goto(ui.address)
            click(page, "deploy.md")
            page.screenshot(path=ROOT / "docs" / "ui.png")


if __name__ == "__main__":
    main()
