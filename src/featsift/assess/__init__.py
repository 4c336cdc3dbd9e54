"""How well a selection does on new samples, and how much it changes with them."""
