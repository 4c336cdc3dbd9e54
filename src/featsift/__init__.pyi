from . import datasets, scores
from .assess.comparison import Comparison
from .assess.evaluation import Evaluation
from .assess.recovery import Recovery, recovery
from .assess.stability import Stability, jaccard, kuncheva, nogueira
from .assess.study import evaluate
from .assess.tournament import compare
from .data.readers import Table, read_table
from .errors import InputError, Notice
from .report.record import load_result
from .runtime.progress import watch
from .search.front import Front
from .selectors.auto import AutoSelector
from .selectors.filter import Filter, ForestImportance
from .selectors.ivwfr import IVWFR
from .selectors.lmsss import LMSSS, ShrinkSpace
from .selectors.permutation import PermutationImportance, permutation_importance
from .selectors.psefs import PSEFS
from .selectors.rfe import RFE, RFECV
from .selectors.rivals import (
    DAEA,
    MSKEA,
    NSGA2,
    PMMOEA,
    SLMEA,
    SMMOEA,
    SSNSGA2,
    InitNSGA2,
    SparseEA,
)
from .selectors.subset_filters import CFS, Consistency

__version__: str

__all__ = [
    "CFS",
    "DAEA",
    "IVWFR",
    "LMSSS",
    "MSKEA",
    "NSGA2",
    "PMMOEA",
    "PSEFS",
    "RFE",
    "RFECV",
    "SLMEA",
    "SMMOEA",
    "SSNSGA2",
    "AutoSelector",
    "Comparison",
    "Consistency",
    "Evaluation",
    "Filter",
    "ForestImportance",
    "Front",
    "InitNSGA2",
    "InputError",
    "Notice",
    "PermutationImportance",
    "Recovery",
    "ShrinkSpace",
    "SparseEA",
    "Stability",
    "Table",
    "compare",
    "datasets",
    "evaluate",
    "jaccard",
    "kuncheva",
    "load_result",
    "nogueira",
    "permutation_importance",
    "read_table",
    "recovery",
    "scores",
    "watch",
]
