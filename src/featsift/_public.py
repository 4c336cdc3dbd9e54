"""The names that `featsift` offers. They load on first use."""

from featsift.assess.comparison import Comparison
from featsift.assess.evaluation import Evaluation
from featsift.assess.recovery import Recovery, recovery
from featsift.assess.stability import Stability, jaccard, kuncheva, nogueira
from featsift.assess.study import evaluate
from featsift.assess.tournament import compare
from featsift.data.readers import Table, read_table
from featsift.errors import InputError, Notice
from featsift.report.record import load_result
from featsift.runtime.progress import watch
from featsift.search.front import Front
from featsift.selectors.auto import AutoSelector
from featsift.selectors.filter import Filter, ForestImportance
from featsift.selectors.ivwfr import IVWFR
from featsift.selectors.lmsss import LMSSS, ShrinkSpace
from featsift.selectors.permutation import PermutationImportance, permutation_importance
from featsift.selectors.psefs import PSEFS
from featsift.selectors.rfe import RFE, RFECV
from featsift.selectors.rivals import (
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
from featsift.selectors.subset_filters import CFS, Consistency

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
    "evaluate",
    "jaccard",
    "kuncheva",
    "load_result",
    "nogueira",
    "permutation_importance",
    "read_table",
    "recovery",
    "watch",
]
