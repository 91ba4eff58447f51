"""Reading a note and an index. Pure, and cheap to import."""
