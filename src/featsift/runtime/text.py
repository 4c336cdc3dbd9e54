"""Names as people type them, and figures as they read them."""


def fold(name: str) -> str:
    """Ignore letter case and stray spaces."""
    return " ".join(name.split()).casefold()


def decimals_apart(value: float, limit: float, least: int) -> int:
    """The fewest decimals, from `least`, at which a figure does not look equal to its limit."""
    apart = (n for n in range(least, least + 5) if round(value, n) != round(limit, n))
    return next(apart, least)


def as_unicode(name: str) -> str:
    """A file's name as text that can be saved, even if its bytes are not UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
