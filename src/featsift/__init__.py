"""Find the few features that predict an outcome, and how well they will do on new samples."""

import lazy_loader

__version__ = "0.2.0"

# The public names are in __init__.pyi. They load on first use, so `featsift --help` stays fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
