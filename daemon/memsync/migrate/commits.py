"""What old commits hold that new ones do not. A history keeps them, so the store must read past."""

# Release 0.2.0 did not remove a local file that was deleted. It put this blob in its place, with
# the text "memsync: this file was deleted."
DELETED_FILE = "50a75d90b5d53331deaf294794161be84bb284ff"

# On a remote that the user had left, this file said so, and the format was 2. An old release skips
# its check of the format where it finds this file.
OLD_WORD = "left.json"
