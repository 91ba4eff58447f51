"""What Claude Code writes in a note's front matter for its own use."""

from memsync.notes.front_matter import STAMP

CONVERSATION = "originSessionId"
IN_EVERY_NOTE = {"node_type": "memory"}
BOOKKEEPING = (CONVERSATION, STAMP, *IN_EVERY_NOTE)  # these keys tell a reader nothing
