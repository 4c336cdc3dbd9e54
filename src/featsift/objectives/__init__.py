"""The error of a batch of subsets."""
