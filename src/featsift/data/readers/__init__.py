"""Read the files that people have into one `Table`."""

from featsift.data.readers.table import Table, read_table

__all__ = ["Table", "read_table"]
