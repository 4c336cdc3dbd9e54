"""The steps that prepare columns before selection, and again before each prediction."""
