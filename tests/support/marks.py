import pytest


def in_ci(*cases):
    """Cases of a test that the plain run leaves out."""
    return [pytest.param(case, marks=pytest.mark.ci) for case in cases]
