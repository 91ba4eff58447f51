"""For ``memsync review``: gathering findings, listing them, and stepping through them."""
