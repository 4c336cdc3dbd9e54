"""Names as people type them."""


def fold(name: str) -> str:
    """Ignore letter case and stray spaces."""
    return " ".join(name.split()).casefold()
