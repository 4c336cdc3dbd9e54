"""The searches that LMSSS's paper compares itself with. See docs/rivals.md for their sources."""
