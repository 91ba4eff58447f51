import pytest

from support.soak import soak

pytestmark = pytest.mark.ci


def test_every_fact_ends_in_every_folder_once_despite_races_kills_and_outages(any_remote):
    assert soak(any_remote, facts=150) == {}
