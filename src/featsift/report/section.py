"""What a part of the report gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import pandas as pd

from featsift.report.charts import Figure

# With these limits the page stays small, whatever the size of the panel.
MOST_FEATURES, MOST_CLASSES = 100, 25


@dataclass(frozen=True)
class Section:
    """A part of the page, and what goes with it.

    Attributes
    ----------
    template : str or None
        A file in templates/sections. It sees `values`, the `result` and each of its fields,
        `label(feature)`, and `figures` by name. None shows nothing.
    figures : list of Figure
        Each is also saved as SVG and PNG.
    methods : list of str
        Sentences for the Methods text.
    tables : dict
        What makes each CSV file, by its name, which `files.FILES` must list.
    """

    template: str | None
    values: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    figures: Sequence[Figure] = ()
    methods: Sequence[str] = ()
    tables: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
