# ruff: noqa: F401
from conversation.conftest import talk
from history.conftest import run
