"""What programs and people mean by certain names. Each pattern must match a whole name."""

import re

# Columns of a table of samples.
ID = re.compile(
    r"(?i:|unnamed: \d+|index|row.?names?|(.*[ _.-])?(id|smiles)|id[ _.-].*"
    r"|(sample|patient|subject|record|row)[ _.]?(id|name|no\.?|number)?)|.*[a-z]I[Dd]|#?[FI]ID"
)
PADDED_ID = re.compile(r"0\d+|\d{16,}")  # a cell whose digits a float would lose
ROW_NUMBER = re.compile(
    r"(?i:|unnamed: [\d.]+|_*(index_)?level_0_*|index|idx|row.?(names?)?|nr\.?)|#|[Nn]o\.?"
    r"|X(\.\d)?|\.\.\.\d"
)
DATE = re.compile(
    r"(?i:(.*[^a-z])?(\w*(run|birth|visit|start|end|ion|sample))?(date(time)?|datum|fecha|dob"
    r"|timestamp|birthday)([^a-z].*)?|(born|taken|(collect|sampl|receiv|enroll|admitt|acquir"
    r"|creat)ed)(.?(on|at))?)|.*[a-z]Date"
)
MISSING_OUTCOMES = [-9, -99, -999, -9999]

# Columns of a table of features. A fact may be numeric, and would then pass for a sample.
FACT = re.compile(
    r"(?i)chr(om|omosome)?|start|end|stop|(gene|sequence|protein)?.?length|entrez.*|gene.?id|id"
    r"|(n.)?(\w+.)?(sequences|peptides)|mol.*weight.*|score|q.?value|(row.)?(m.?z|rt|retention.*)"
)
FLAG = re.compile(
    r"(?i)(c: |is.?)?(reverse|decoy|(potential.)?contaminant|only.identified.by.site)"
)
FLAGGED = ["+", "1", "True", "TRUE", "true", "yes"]

# Names that stand among the features but are no measurements, by what they are.
NOT_MEASURED = {
    "tallies of unassigned reads": (
        r"X?_*(no_feature|ambiguous(_readpair_position|\[.*)?|too_low_aQual|not_aligned"
        r"|alignment_not_unique)|X?_+(empty|lowaqual|notaligned)|Unassigned_\w+"
        r"|N_(unmapped|multimapping|noFeature|ambiguous)|UN(MAPPED|INTEGRATED|GROUPED)"
    ),
    "contaminants or decoys": r"(CON__|REV__|contam_|Cont_|cRAP|DECOY_|rev_sp\W).+",
    "diagnostics": r"(diagnostics|general_info)_.+",
}

# Columns of a long table, in order of preference.
LONG_SAMPLE = re.compile(r"(?i)(.*[ _.])?(sample|specimen|run|file|patient|subject).?(id|name)?|id")
LONG_FEATURE = re.compile(
    r"(?i)(.*[ _.])?(assay|analyte|gene|feature|protein|peptide|metabolite|lipid|compound|probe"
    r"|(bio)?marker|taxon|species|genus|otu|asv|variable|parameter|target|test|wavelength|olink)s?"
    r".?(id|name|symbol|group)?|name|key|symbol"
)
_VALUES = ["npx|value|result", "intensity|abundance|expression|count|quantity|area|c[tq]", "tpm"]
LONG_VALUES = [re.compile(rf"(?i)(.*[ _.])?({names})s?") for names in _VALUES]
