import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.clients.editing import rewrite_json, without_comments

KEYS = st.sampled_from(["a", "b", "//c"])
VALUES = st.recursive(
    st.sampled_from([None, 2, "/*", "*/"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)
DOCUMENTS = st.dictionaries(KEYS, VALUES)
GAPS = st.sampled_from(["", " ", "\n  ", ' // "x, ]\n', "/* // } */"])


@pytest.mark.ci
@given(DOCUMENTS, DOCUMENTS, st.data())
def test_with_comments_anywhere_a_rewritten_document_says_what_was_asked(old, new, data):
    text = re.sub(r'"[^"]*"|\w+|\S', lambda it: it[0] + data.draw(GAPS), json.dumps(old))
    assert json.loads(without_comments(rewrite_json(text, new))) == new


def test_a_comment_stays_on_the_line_that_it_is_about():
    text = rewrite_json('{\n  "a": 1 // why\n}', {"a": 1, "b": 2})
    assert text == '{\n  "a": 1, // why\n  "b": 2\n}'
