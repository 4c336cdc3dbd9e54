"""Time every filter on one table, and ReliefF beside fast-select's CPU back end."""

import warnings
from functools import partial

import numpy as np
from common import load, make_parser, seconds, show_target
from fast_select import ReliefF

from featsift import CFS, Consistency, Notice, scores
from featsift.runtime.threads import n_threads


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--set", default="lung_12600", help="a classification table")
    parser.add_argument("--skip", nargs="*", default=[], choices=scores.__all__)
    options = parser.parse_args()
    X, y = load(options.data, options.set)
    y = np.unique(y, return_inverse=True)[1]
    print(f"{options.set}: {X.shape[0]:,} x {X.shape[1]:,}")
    warnings.simplefilter("ignore", Notice)

    works = {
        name: getattr(scores, name) for name in scores.__all__ if name not in {"cox", *options.skip}
    }
    works |= {"cfs": CFS().fit, "consistency": Consistency().fit}
    for name, work in works.items():
        work(X[:, :50], y)
        taken = seconds(partial(work, X, y))
        limit = 1 if name in scores.__all__ else 10
        show_target(name, f"{taken:.3f} s", f"under {limit} s", taken < limit)

    peer = ReliefF(n_neighbors=10, backend="cpu", n_jobs=n_threads())
    warnings.filterwarnings("ignore", "n_neighbors .* smallest class size")
    peer.fit(X[:, :50], y)
    theirs, ours = seconds(partial(peer.fit, X, y)), seconds(partial(scores.relieff, X, y))
    figure = f"{theirs / ours:.1f}x, {ours:.3f} s against {theirs:.3f} s"
    show_target("relieff beside fast-select", figure, "at least 2x", theirs >= 2 * ours)


if __name__ == "__main__":
    main()
