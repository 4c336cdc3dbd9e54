"""Neighbours, forests and any estimator, with their compiled kernels and their errors."""
