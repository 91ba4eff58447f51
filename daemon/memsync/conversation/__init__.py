"""What the model is told in a conversation, and what a conversation leaves behind.

Recall: ``digests`` takes notes apart, the ``lexicon`` keeps the parts, ``matching`` finds notes
there, and ``recall`` words them, with how far to trust each. Other agents write through
``remember`` and ``imports``.

With the service off, every prompt waits for ``recall``, ``scope`` and ``state``, and for all that
they import. So those load neither pygit2 nor PyYAML.
"""
