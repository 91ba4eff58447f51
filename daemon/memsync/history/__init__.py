"""Reading what the store holds: versions of notes, and the reasons for them."""
