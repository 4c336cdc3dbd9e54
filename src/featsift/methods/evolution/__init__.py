"""Evolutionary searches over subsets: one loop, LMSSS and the other published ones."""
