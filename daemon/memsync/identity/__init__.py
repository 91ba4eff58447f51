"""Which checkout a folder belongs to, and which checkouts are one project."""
