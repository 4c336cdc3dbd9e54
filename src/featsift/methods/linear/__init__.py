"""The classical linear methods: the lasso, the elastic net and partial least squares."""
