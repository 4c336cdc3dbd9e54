"""Interval-valued weighted feature ranking."""
