"""Read the files that people have into one `Table`."""

from featsift.io.table import Table, read_table

__all__ = ["Table", "read_table"]
