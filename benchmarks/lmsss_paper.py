"""The LMSSS paper's experiment: hypervolume, IGD and MCE against six rivals, and the ablation."""

import pandas as pd
from common import load, show_target
from papers import parse_arguments, show
from sklearn.neighbors import KNeighborsClassifier

from featsift import compare
from featsift.methods import make_selector

# The paper's MCE of LMSSS, from its Table 4.
PAPER = {
    "colon_alon": 0.168, "srbct": 0.062, "lymphoma": 0.207, "glioma": 0.244,
    "leukemia_5147": 0.055, "cns": 0.265, "dlbcl": 0.076, "leukemia_golub": 0.035,
    "prostate_10509": 0.131, "tumors11": 0.148, "lung_12600": 0.061,
}  # fmt: skip
RIVALS = ["daea", "sparse-ea", "pm-moea", "slmea", "sm-moea", "mskea"]
ABLATIONS = ["nsga2", "init-nsga2", "ss-nsga2"]


def main():
    args = parse_arguments(__doc__, "lmsss")
    names = list(PAPER)[:2] if args.quick else list(PAPER)
    datasets = {name: load(args.data, name) for name in names}
    searches = {m: make_selector(m, scoring="accuracy") for m in ["lmsss", *RIVALS, *ABLATIONS]}

    def run(methods, n_runs):
        return compare(
            methods, datasets, test_share=0.3, n_repeats=2 if args.quick else n_runs,
            model=KNeighborsClassifier(), front_scoring="accuracy", **args.shared,
        )  # fmt: skip

    own = run({"lmsss": searches["lmsss"]}, 31)
    own.runs.to_csv(args.out / "lmsss.csv", index=False)
    fronts = own.fronts.drop_duplicates(["dataset", "split", "size"])
    table = pd.DataFrame(
        {
            "paper's MCE": pd.Series(PAPER)[names],
            "MCE": own.table("mce")["lmsss"],
            "MCE without ties": fronts.groupby(["dataset", "split"])["test"]
            .min()
            .unstack()
            .mean(axis=1),
            "picked subset's error": 1 - own.table("accuracy")["lmsss"],
            "its size": own.table("size")["lmsss"],
        }
    ).loc[names]
    table.loc["mean"] = table.mean()
    show("LMSSS beside its paper", table)
    for name in ("colon_alon", "glioma", "leukemia_golub", "mean"):
        if name in table.index:
            theirs, ours = table.loc[name, ["paper's MCE", "MCE"]]
            most = theirs + (0.01 if name == "mean" else 0.03)
            show_target(f"MCE, {name}", f"{ours:.3f}", f"at most {most:.3f}", ours <= most)

    found = run(searches | {"auto": "auto"}, 10)
    found.runs.to_csv(args.out / "runs.csv", index=False)
    means = {}
    for measure in ("hypervolume", "igd", "mce", "accuracy"):
        show(measure, found.table(measure))
        tests = found.significance(measure, baseline="lmsss")
        show(
            f"{measure}: LMSSS against each",
            tests.pairs.set_index("rival").join(tests.ranks.rename("rank")),
        )
        means[measure] = found.table(measure).mean()
    means["picked subset's error"] = 1 - means.pop("accuracy")
    means["training MCE"] = found.table("train_mce").mean()
    means["median size"] = found.table("size", "median").median()
    means["seconds"] = found.table("seconds", "median").mean()
    show("Means over the data sets", pd.DataFrame(means))


if __name__ == "__main__":
    main()
