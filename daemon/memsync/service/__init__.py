"""The user service: a loop that only says "look now" and "exchange now"."""
