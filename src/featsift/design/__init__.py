"""The study's design: related rows, batches, run order, and the columns that record them."""
