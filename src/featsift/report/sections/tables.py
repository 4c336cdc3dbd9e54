"""What each of several tables gives."""

from featsift.report import scores
from featsift.report.section import Section
from featsift.report.text import count, joined
from featsift.result.schema import Findings


def section(result: Findings) -> Section | None:
    if not result.tables:
        return None
    sizes = joined(f"{one.name} ({count(one.n_features, 'feature')})" for one in result.tables)
    methods = [f"The tables {sizes} were joined by sample id, and each was prepared on its own."]
    if any(one.added for one in result.tables):
        methods.append("Each table was also tested alone, by the same method on the same folds.")
    titles, rows = scores.table_rows(result)
    return Section("tables.html", {"titles": titles, "rows": rows}, methods=methods)
