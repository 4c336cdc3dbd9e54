"""The saved result: its record, its tables, its page, and predictions from it."""
