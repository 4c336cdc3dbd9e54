"""The searches' compiled loops, on masks packed into 64-bit words. They call each other."""

import numpy as np
from numpy.random import Generator

from featsift.runtime.arrays import Array, Floats, Indices, Masks
from featsift.runtime.kernels import kernel

N_PATTERNS = 20
# Patterns' objectives are rounded to this many parts, so that equal fractions tie.
PATTERN_GRID = 1e9
_MINING_GENERATIONS = 10
_ONE = np.uint64(1)


@kernel
def _ones(word: np.uint64) -> int:
    """The bits that are on. LLVM turns this loop into one instruction."""
    count = 0
    while word:
        word &= word - _ONE
        count += 1
    return count


@kernel
def _flip(mask: Array, among: Array, one_chance: float, zero_chance: float, rng: Generator) -> None:
    # Drawing the gaps between flips costs one draw a flip, not one a bit.
    one_rate, zero_rate = -np.log1p(-one_chance), -np.log1p(-zero_chance)
    gap = -np.log(rng.random()) / one_rate if one_chance > 0 else np.inf
    other_gap = -np.log(rng.random()) / zero_rate if zero_chance > 0 else np.inf
    for place in range(len(mask)):
        word, other_word = mask[place] & among[place], ~mask[place] & among[place]
        if gap >= _ones(word) and other_gap >= _ones(other_word):
            gap, other_gap = gap - _ones(word), other_gap - _ones(other_word)
            continue
        for rate in (one_rate, zero_rate):
            while gap < _ones(word):
                for _ in range(int(gap)):
                    word &= word - _ONE
                rest = word & (word - _ONE)
                mask[place] ^= word ^ rest
                word, gap = rest, -np.log(rng.random()) / rate
            word, gap, other_gap = other_word, other_gap, gap - _ones(word)


@kernel
def flip(
    bitsets: Array, among: Array, one_chances: Floats, zero_chances: Floats, rng: Generator
) -> None:
    """Flip bits in place, where `among` is on. Each row has a chance for ones and for zeros."""
    for row in range(len(bitsets)):
        _flip(bitsets[row], among[row], one_chances[row], zero_chances[row], rng)


@kernel
def flip_proper_part(bitsets: Array, among: Array, rng: Generator) -> None:
    """Of the h bits where `among` is on, flip 1 to h - 1, each count equally often."""
    for row in range(len(bitsets)):
        n_left = 0
        for place in range(bitsets.shape[1]):
            n_left += _ones(among[row, place])
        n_wanted = 1 + int(rng.random() * (n_left - 1)) if n_left > 1 else 0
        for place in range(bitsets.shape[1]):
            left = among[row, place]
            while left and n_wanted:
                bit = left & ~(left - _ONE)
                if rng.random() * n_left < n_wanted:
                    bitsets[row, place] ^= bit
                    n_wanted -= 1
                left, n_left = left ^ bit, n_left - 1


@kernel
def _balanced_flip(mask: Array, among: Array, rate: float, rng: Generator) -> None:
    n_ones = n_zeros = 0
    for place in range(len(mask)):
        n_ones += _ones(mask[place] & among[place])
        n_zeros += _ones(~mask[place] & among[place])
    if n_ones and n_zeros:
        each_way = min(rate * (n_ones + n_zeros) / 2, min(n_ones, n_zeros))
        _flip(mask, among, each_way / n_ones, each_way / n_zeros, rng)


@kernel
def balanced_flip(bitsets: Array, among: Array, rate: float, rng: Generator) -> None:
    """Flip a share `rate` of the bits where `among` is on, as many ones as zeros on average."""
    for row in range(len(bitsets)):
        _balanced_flip(bitsets[row], among[row], rate, rng)


@kernel
def redraw(bitsets: Array, among: Array, chances: Floats, rng: Generator) -> None:
    """Where `among` is on, draw each bit afresh with its feature's chance."""
    for row in range(len(bitsets)):
        for place in range(bitsets.shape[1]):
            left = among[row, place]
            bitsets[row, place] &= ~left
            while left:
                bit = left & ~(left - _ONE)
                left ^= bit
                if rng.random() < chances[place * 64 + _ones(bit - _ONE)]:
                    bitsets[row, place] |= bit


@kernel
def find_lookalikes(bitsets: Array, groups: Indices, least_shared: Floats) -> Masks:
    """Which masks share more than `least_shared` features with another of their group."""
    found = np.zeros(len(bitsets), dtype=np.bool_)
    used = np.empty(bitsets.shape[1], dtype=np.intp)
    for row in range(len(bitsets)):
        n_used = 0
        for place in range(bitsets.shape[1]):
            used[n_used] = place
            n_used += bitsets[row, place] != 0
        for other in range(len(bitsets)):
            if other != row and groups[other] == groups[row]:
                shared = 0
                for index in range(n_used):
                    shared += _ones(bitsets[row, used[index]] & bitsets[other, used[index]])
                if shared > least_shared[row]:
                    found[row] = True
                    break
    return found


@kernel
def steer(
    bitsets: Array,
    guides: Indices,
    steering: Floats,
    means: Floats,
    pressure: float,
    as_paper: bool,
    rng: Generator,
) -> None:
    """SM-MOEA's reduction and repair, in place. An elite is its own guide, and stays as it is."""
    slope = 1.0 if as_paper else 5.0
    for row, guide in enumerate(guides):
        for place in range(bitsets.shape[1] if guide != row else 0):
            # A bit that neither mask holds stays off, whatever is drawn.
            left = bitsets[row, place] | bitsets[guide, place]
            while left:
                bit = left & ~(left - _ONE)
                left ^= bit
                feature = place * 64 + _ones(bit - _ONE)
                own, theirs = steering[row, feature], steering[guide, feature]
                guides_bit = bitsets[guide, place] & bit
                if (own >= theirs and guides_bit != 0) if as_paper else own > theirs:
                    continue
                if rng.random() * theirs < theirs - own:
                    bitsets[row, place] = bitsets[row, place] & ~bit | guides_bit
                elif bitsets[row, place] & bit:
                    draw = rng.random()
                    if draw < pressure / (1 + np.exp(slope * (own - means[row]))):
                        bitsets[row, place] ^= bit


@kernel
def _sort_into(order: Indices, keys: Floats) -> None:
    """A stable argsort for short rows, which allocates nothing."""
    for item in range(len(keys)):
        place = item
        while place and keys[order[place - 1]] > keys[item]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = item


@kernel
def truncate(distances: Floats, counts: Indices, n_dropped: int) -> None:
    """Lower `counts`, each time where the sorted distances to all members come first.

    Point i stands for `counts[i]` equal members, so that repeats cost nothing.
    """
    n_points = len(counts)
    nearest = np.empty((n_points, n_points), dtype=np.intp)
    for point in range(n_points):
        _sort_into(nearest[point], distances[point])
    for _ in range(n_dropped):
        worst = -1
        for point in range(n_points):
            if counts[point] and worst < 0:
                worst = point
            elif counts[point]:
                here = there = -1
                run = worst_run = 0
                while True:
                    while run == 0 and here + 1 < n_points:
                        here += 1
                        run = counts[nearest[point, here]]
                    while worst_run == 0 and there + 1 < n_points:
                        there += 1
                        worst_run = counts[nearest[worst, there]]
                    gap = distances[point, nearest[point, here]]
                    worst_gap = distances[worst, nearest[worst, there]]
                    if run == 0 or gap != worst_gap:
                        worst = point if run and gap < worst_gap else worst
                        break
                    run, worst_run = max(run - worst_run, 0), max(worst_run - run, 0)
        counts[worst] -= 1


@kernel
def rate_patterns(
    patterns: Array, rows: Array, weights: Floats, is_upper: bool, points: Floats
) -> None:
    """Fill in how few rows each pattern matches, and how loosely.

    An upper pattern matches the rows that it contains, and `weights` are their sizes. A lower one
    matches the rows that contain it, and `weights` are the inverses of their sizes.
    """
    for index in range(len(patterns)):
        size = count = 0
        total = 0.0
        for place in range(rows.shape[1]):
            size += _ones(patterns[index, place])
        for row in range(len(rows)):
            strays = np.uint64(0)
            for place in range(rows.shape[1]):
                pattern, held = patterns[index, place], rows[row, place]
                strays |= (pattern ^ held) & (held if is_upper else pattern)
            count += strays == 0
            total += weights[row] * (strays == 0)
        fit = (total / max(size, 1) if is_upper else total * size) / max(count, 1)
        points[index, 0] = 1 - count / len(rows)
        points[index, 1] = 1 - np.rint(fit * PATTERN_GRID) / PATTERN_GRID


@kernel
def _hamming(bitsets: Array, first: int, second: int) -> int:
    distance = 0
    for place in range(bitsets.shape[1]):
        distance += _ones(bitsets[first, place] ^ bitsets[second, place])
    return distance


@kernel
def find_first_copies(bitsets: Array, n_known: int) -> Masks:
    """Which rows differ from all earlier ones. The first `n_known` are never marked."""
    is_first, hashes = (
        np.empty(len(bitsets), dtype=np.bool_),
        np.empty(len(bitsets), dtype=np.uint64),
    )
    for row in range(len(bitsets)):
        total = np.uint64(0)
        for place in range(bitsets.shape[1]):
            total += bitsets[row, place] * np.uint64(2 * place + 1)
        hashes[row], is_first[row] = total, row >= n_known
        for earlier in range(row if row >= n_known else 0):
            if hashes[earlier] == total and _hamming(bitsets, row, earlier) == 0:
                is_first[row] = False
                break
    return is_first


@kernel
def keep_best_patterns(pool: Array, points: Floats, ranks: Indices, n_pooled: int) -> int:
    """Move the best distinct patterns to the top of all three arrays, and return their number."""
    sums, order = np.empty(n_pooled), np.empty(n_pooled, dtype=np.intp)
    front_sizes = np.zeros(n_pooled, dtype=np.intp)
    for index in range(n_pooled):
        sums[index] = points[index, 0] + points[index, 1]
    _sort_into(order, sums)
    for place in range(n_pooled):
        index, rank = int(order[place]), 0
        for earlier in range(place):
            other = order[earlier]
            if points[other, 0] <= points[index, 0] and points[other, 1] <= points[index, 1]:
                if sums[other] < sums[index]:
                    rank = max(rank, ranks[other] + 1)
                elif _hamming(pool, index, other) == 0:
                    rank = -1
                    break
        ranks[index] = rank
        front_sizes[rank] += rank >= 0
    last, total = -1, 0
    while total < N_PATTERNS and last + 1 < n_pooled:
        last += 1
        total += front_sizes[last]
    if total > N_PATTERNS:
        n_front = 0
        for index in range(n_pooled):
            if ranks[index] == last:
                order[n_front] = index
                n_front += 1
        distances, counts = np.empty((n_front, n_front)), np.empty(n_front, dtype=np.intp)
        for one in range(n_front):
            counts[one] = 1
            for two in range(one + 1):
                distances[one, two] = distances[two, one] = _hamming(pool, order[one], order[two])
        truncate(distances, counts, total - N_PATTERNS)
        for one in range(n_front):
            ranks[order[one]] = last if counts[one] else -1
    n_kept = 0
    for index in range(n_pooled):
        if 0 <= ranks[index] <= last:
            for place in range(pool.shape[1]):
                pool[n_kept, place] = pool[index, place]
            points[n_kept, 0], points[n_kept, 1] = points[index, 0], points[index, 1]
            ranks[n_kept] = ranks[index]
            n_kept += 1
    return n_kept


@kernel
def evolve_patterns(
    start: Array,
    rows: Array,
    weights: Floats,
    is_upper: bool,
    everything: Array,
    mutation_rate: float,
    rng: Generator,
) -> Array:
    """The patterns that survive ten generations from `start`."""
    n_kept, (n_pooled, n_words) = np.intp(0), start.shape
    pool = np.empty((max(n_pooled, 2 * N_PATTERNS), n_words), dtype=np.uint64)
    points, ranks = np.empty((len(pool), 2)), np.empty(len(pool), dtype=np.intp)
    differ = np.empty(n_words, dtype=np.uint64)
    for index in range(n_pooled):
        for place in range(n_words):
            pool[index, place] = start[index, place]
    for generation in range(_MINING_GENERATIONS + 1):
        for child in range(n_kept, n_pooled if generation else 0):
            first = second = 0
            for _ in range(2):
                one, two = int(rng.random() * n_kept), int(rng.random() * n_kept)
                first, second = second, two if ranks[two] < ranks[one] else one
            for place in range(n_words):
                pool[child, place] = pool[first, place]
                differ[place] = pool[first, place] ^ pool[second, place]
            _balanced_flip(pool[child], differ, 0.5, rng)
            _balanced_flip(pool[child], everything, mutation_rate, rng)
        rate_patterns(pool[n_kept:n_pooled], rows, weights, is_upper, points[n_kept:n_pooled])
        n_kept = keep_best_patterns(pool, points, ranks, n_pooled)
        n_pooled = n_kept + N_PATTERNS
    return pool[:n_kept]
