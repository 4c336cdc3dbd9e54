"""The routes of `AutoSelector`, and the inner cross-validation that chooses among them."""
