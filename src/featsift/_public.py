"""The names that `featsift` offers. They load on first use."""

from featsift.assess.evaluation import Evaluation
from featsift.assess.study import evaluate
from featsift.data.readers import Table, read_table
from featsift.errors import InputError, Notice
from featsift.runtime.progress import watch
from featsift.search.front import Front
from featsift.selectors.auto import AutoSelector
from featsift.selectors.filter import Filter
from featsift.selectors.lmsss import LMSSS, ShrinkSpace

__all__ = [
    "LMSSS",
    "AutoSelector",
    "Evaluation",
    "Filter",
    "Front",
    "InputError",
    "Notice",
    "ShrinkSpace",
    "Table",
    "evaluate",
    "read_table",
    "watch",
]
