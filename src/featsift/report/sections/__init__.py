"""The parts of report.html. Each module has `section(result)`, which may give None."""
