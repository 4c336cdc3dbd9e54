"""Names for people, shared by the page and the terminal."""

from featsift.report.record import Record

MEASURE_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Weighted precision",
    "recall": "Weighted recall",
    "f1": "Weighted F1",
    "rmse": "RMSE",
    "mae": "Mean absolute error",
    "normalised_rmse": "RMSE / range",
    "r2": "R²",
}


def error_name(task: str) -> str:
    return "balanced error" if task == "classification" else "1 - R²"


def model_name(kind: str, task: str) -> str:
    linear = "logistic regression" if task == "classification" else "Bayesian ridge regression"
    kernel = "a support vector machine with a Gaussian kernel"
    return {
        "linear": linear,
        "kernel": kernel,
        "forest": "a random forest",
        "auto": f"{linear}, or {kernel} where inner cross-validation clearly preferred it",
    }[kind]


def headline(record: Record) -> str:
    """The verdict, or why there is none."""
    if record["partial"]:
        return (
            "Partial result: the run was stopped early. This is the best panel so far, and it has "
            "not been tested on held-out samples. Run it again, with a longer time limit or "
            "none. Finished folds are kept."
        )
    if record["evaluation"] is None:
        return (
            "Not evaluated. The search's own error is optimistic, and does not say how this panel "
            "will do on new samples."
        )
    return record["evaluation"]["verdict"]
