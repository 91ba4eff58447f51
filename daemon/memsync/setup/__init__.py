"""Setting a machine up, running the service on it, and telling what is wrong with it."""
