"""Evolutionary searches over subsets: one loop, LMSSS and its rivals."""
