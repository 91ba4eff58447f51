"""The store: this machine's bare git repository, which holds every project."""
