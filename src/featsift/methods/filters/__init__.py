"""Filters, and recursive feature elimination."""
