"""IVWFR's subset sizes and stability, with default settings, beside those of its paper.

The size is from a fit to all rows. Stability compares the fits to five training folds. The
paper's figures come from tuned settings that it does not give.
"""

import numpy as np
from common import load, make_parser
from sklearn.model_selection import StratifiedKFold

from featsift import IVWFR, jaccard, kuncheva
from featsift.data.checks import check_dataset

# Features kept (Tables 5 and 6), and each group's mean Jaccard and Kuncheva index.
PAPER_SIZES = {
    "synthetic": {
        "synth_multicut5": 8,
        "synth_multicut10": 39,
        "synth_trig": 5,
        "synth_hypersphere": 19,
        "synth_and4d": 25,
        "synth_double_spiral": 152,
        "synth_cone": 26,
        "synth_xor5d": 40,
        "synth_y_eq_x": 23,
        "synth_yinyang": 11,
    },
    "real": {"climate": 5, "obesity": 5, "water_potability": 5, "iranian_churn": 13, "sonar": 30},
}
PAPER_STABILITY = {"synthetic": (0.61, 0.64), "real": (0.83, 0.80)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Set | Kept | Paper | Jaccard | Kuncheva |\n|---|---|---|---|---|")
    for group, sizes in PAPER_SIZES.items():
        stabilities = []
        for name, published in sizes.items():
            data = check_dataset(*load(options.data, name), task="classification")
            folds = StratifiedKFold(5, shuffle=True, random_state=options.seed)
            parts = [data.take_rows(train) for train, _ in folds.split(data.values, data.target)]
            # One seed for all fits would share their luck, and flatter the stability.
            rng = np.random.default_rng(options.seed)
            whole, *subsets = (
                IVWFR(random_state=rng).fit(part).get_support(indices=True)
                for part in (data, *parts)
            )
            stabilities.append((jaccard(subsets), kuncheva(subsets, data.n_features)))
            figures = " | ".join(f"{value:.2f}" for value in stabilities[-1])
            print(f"| {name} | {len(whole)} | {published} | {figures} |", flush=True)
        pairs = zip(np.nanmean(stabilities, axis=0), PAPER_STABILITY[group], strict=True)
        figures = " | ".join(f"{ours:.2f} (paper {theirs:.2f})" for ours, theirs in pairs)
        print(f"| Mean, {group} | | | {figures} |")


if __name__ == "__main__":
    main()
