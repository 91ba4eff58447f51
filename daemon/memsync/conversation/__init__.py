"""What the model is told in a conversation, and what a conversation leaves behind.

Recall: ``matching`` finds notes in a ``library``, ``standing`` says how far to trust them, and
``recall`` words that. Other agents write at a ``desk``, by ``remembering`` and ``importing``.

Every prompt waits for ``recall``, ``scope`` and ``state``, and for all that they import. So those
load neither pygit2, PyYAML nor dataclasses, and leave the rest to the moments when a note changed.
"""
