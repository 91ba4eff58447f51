import json
from pathlib import Path

import pytest

from memsync.clients.folders import fits, slug_of

# Paths, and the slug that the client gave each.
OBSERVED = json.loads(Path(__file__).with_name("slugs.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", OBSERVED, ids=range(len(OBSERVED)))
def test_a_slug_is_the_one_that_the_client_gives(case):
    assert slug_of(case["path"]) == case["slug"]
    assert fits(case["path"], case["slug"])
