"""LMSSS."""
