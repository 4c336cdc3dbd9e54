"""The names that `featsift` offers. They load on first use."""

from featsift.errors import InputError, Notice
from featsift.runtime.progress import watch
from featsift.search.front import Front
from featsift.selectors.filter import Filter
from featsift.selectors.lmsss import LMSSS, ShrinkSpace

__all__ = [
    "LMSSS",
    "Filter",
    "Front",
    "InputError",
    "Notice",
    "ShrinkSpace",
    "watch",
]
