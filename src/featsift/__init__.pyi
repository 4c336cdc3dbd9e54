from . import datasets, scores
from .api.result import Result
from .api.selection import select
from .assess.associations.table import associations
from .assess.comparing import compare
from .assess.comparison import Comparison
from .assess.evaluating import evaluate
from .assess.evaluation import Evaluation
from .assess.recovery import Recovery, recovery
from .assess.stability import Stability, jaccard, kuncheva, nogueira
from .errors import InputError, Notice
from .io import Table, read_table
from .methods.auto.selector import AutoSelector
from .methods.evolution.lmsss.selector import LMSSS, ShrinkSpace
from .methods.evolution.moeas.selectors import (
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
from .methods.fdr.selector import FDRSelector
from .methods.filters.filter import Filter, ForestImportance
from .methods.filters.rfe import RFE, RFECV
from .methods.filters.subset_filters import CFS, Consistency
from .methods.front import Front
from .methods.ivwfr.selector import IVWFR
from .methods.linear.net import ElasticNet
from .methods.linear.pls import PLS
from .methods.permutation.importance import PermutationImportance, permutation_importance
from .methods.permutation.psefs import PSEFS
from .panel.estimators import PanelClassifier, PanelRegressor, PanelSurvival
from .result.storage import load_result
from .runtime.progress import watch

__version__: str

__all__ = [
    "CFS",
    "DAEA",
    "IVWFR",
    "LMSSS",
    "MSKEA",
    "NSGA2",
    "PLS",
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
    "ElasticNet",
    "Evaluation",
    "FDRSelector",
    "Filter",
    "ForestImportance",
    "Front",
    "InitNSGA2",
    "InputError",
    "Notice",
    "PanelClassifier",
    "PanelRegressor",
    "PanelSurvival",
    "PermutationImportance",
    "Recovery",
    "Result",
    "ShrinkSpace",
    "SparseEA",
    "Stability",
    "Table",
    "associations",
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
    "select",
    "watch",
]
