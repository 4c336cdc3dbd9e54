"""Reading a data file for a command. Each of the options is a keyword of `read_table`."""

import click

from featsift.cli.options import FILE, none_flag, together

reading_options = together(
    click.option("--samples", type=FILE, help="Sample sheet, joined by id, or a CLS file."),
    click.option("--sample-id", metavar="COLUMN", help="The column that holds the sample ids."),
    click.option("--annotation", type=FILE, help="Table of gene symbols and descriptions."),
    click.option("--annotation-column", metavar="COLUMN", help="Its column of symbols."),
    click.option(
        "--features-in",
        type=click.Choice(["rows", "columns"]),
        help="Which way round the table is, where the names do not tell.",
    ),
    click.option("--log-cpm", is_flag=True, help="Turn raw counts into log2 counts per million."),
    click.option(
        "--covariate",
        "covariates",
        metavar="COLUMN",
        multiple=True,
        help="A numeric column that --log-cpm must leave alone. Repeatable.",
    ),
    none_flag("--no-covariate", "covariates", [""], "Every numeric column holds counts."),
    click.option(
        "--categorical",
        metavar="COLUMN",
        multiple=True,
        help="Read this column as categories although it holds numbers. Repeatable.",
    ),
    click.option(
        "--text-as-missing", is_flag=True, help="Read words in columns of numbers as missing."
    ),
    click.option(
        "--absent-as-zero", is_flag=True, help="A feature that the file leaves out counts as zero."
    ),
    click.option(
        "--encoding", metavar="NAME", default="utf-8-sig", help="If not UTF-8: cp1252, utf-16, ..."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--no-header", is_flag=True, help="The file has no names: use x1, x2, ..."),
    click.option("--worksheet", metavar="NAME", help="The sheet to read from a workbook."),
    click.option("--samples-worksheet", metavar="NAME", help="The same, for --samples."),
    click.option("--layer", metavar="NAME", help="The h5ad layer or .mat variable, if not X."),
)
