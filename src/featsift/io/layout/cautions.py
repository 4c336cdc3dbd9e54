"""Notes on data that reads well but may mislead."""

import re

from featsift.errors import listed

_EXCEL_DAMAGE = re.compile(
    r"\d\d?[-. ]+(Feb|Mar|Apr|Sep|Oct|Nov|Dec)(-\d+)?|(Feb|Mar|Apr|Sep|Oct|Nov|Dec)-\d\d?"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?/\d\d?/\d{4}|\d[.,]\d+[Ee]\+\d\d"
)


def note_excel_damage(names: list[str]) -> list[str]:
    damaged = list(filter(_EXCEL_DAMAGE.fullmatch, names))
    if not 0 < len(damaged) < len(names) / 2:  # Where most are dates, they are meant to be.
        return []
    return [
        f"Excel seems to have turned {len(damaged):,} name(s) into dates or numbers: "
        f"{listed(damaged)}. They were left so, since MARCH1 and MARC1 give the same date. "
        "Restore them from the original file."
    ]
