"""The checked data set, its folds, and the file readers."""
