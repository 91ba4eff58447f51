"""``memsync hook``, which the client runs. It is reached without click, as every prompt waits."""
