"""From a grid of cells to samples, features and their roles."""
