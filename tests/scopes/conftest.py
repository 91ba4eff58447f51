from conversation.conftest import talk as talk
from history.conftest import run as run
from history.conftest import save as save
