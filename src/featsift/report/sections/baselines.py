"""The panel beside simpler choices, and what it adds to the kept features."""

from featsift.assess.performance import Measure
from featsift.report import scores, wording
from featsift.report.section import Section
from featsift.report.text import joined
from featsift.result.schema import Findings


def section(result: Findings) -> Section | None:
    if result.evaluation is None:
        return None
    kept = wording.kept_features(result)
    others = joined(name for name in result.evaluation.baselines if name != "chance")
    methods, shown = [f"The baselines, on the same folds, were: {others}."] * bool(others), None
    if result.performance and (added := result.performance.added):
        name = scores.measure_name(added.measure, result)
        whole = result.performance.measures.get(added.measure)
        rows = {
            "Kept features alone": Measure(added.alone),
            "The whole panel": whole and Measure(whole.value),
            "Difference": added.gain,
        }
        table = [(title, [scores.show(added.measure, one)]) for title, one in rows.items()]
        shown = name, table
        methods.append(
            f"What the panel adds to {kept} was measured as the difference in {name} from a model "
            "of those alone, on the same folds."
        )
    values = {"error_name": result.outcome_kind.error_name, "kept": kept, "added": shown}
    return Section("baselines.html", values, methods=methods)
