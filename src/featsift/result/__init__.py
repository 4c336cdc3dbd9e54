"""What a run found: its schema, its files, and predictions from it."""
