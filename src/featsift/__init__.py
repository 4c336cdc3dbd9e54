"""Find the few features that predict an outcome, and how well they will do on new samples."""

__version__ = "0.3.0"


def __getattr__(name):
    """The public names are in __init__.pyi. Nothing loads before one is used, so that the
    command starts quickly, and can handle Ctrl-C from its first moment."""
    import lazy_loader

    find, _, names = lazy_loader.attach_stub(__name__, __file__)
    globals()[name] = found = names if name == "__all__" else find(name)
    return found


def __dir__():
    return __getattr__("__all__")
