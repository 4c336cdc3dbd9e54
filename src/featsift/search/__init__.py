"""Searches over subsets, and the front that they return."""
