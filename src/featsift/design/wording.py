"""What was done about a study's design, for its Methods text."""

from featsift.design.batches import matched_sets
from featsift.design.review import Design


def describe_scheme(design: Design, is_by_batch: bool) -> list[str]:
    outcome, sentences = design.data.outcome, []
    if outcome.n_subjects < design.declared.n_subjects:
        sentences.append(
            f"Copies and replicates were recognised from the data, which left "
            f"{outcome.n_subjects:,} subjects, each of them kept in one fold."
        )
    if design.has_drift and not is_by_batch:
        sentences.append("As features drifted, the folds were made of blocks of successive rows.")
    elif outcome.n_sets < outcome.n_subjects and not is_by_batch:
        sentences.append("Samples that were each other's near neighbours were held out together.")
    if design.batch is not None:
        sentences.append(
            "For selecting and fitting, features were given the same mean and spread in each "
            f"{design.batch.name} "
            f"({design.batch.nunique():,} in all), and all errors were measured within these."
            + " Whole batches were held out."
            * is_by_batch
        )
    if matched_sets(outcome) is not None:
        sentences.append(
            "Features were chosen by their contrasts within subjects, and the model was fitted to "
            "and tested on single samples."
        )
    return sentences
