"""Kernels that drop all rows through a forest at once, for 64 subsets at once.

A *word* holds 32 rows, one a bit, and a *plane* is one word for each of the 64 subsets. The rows
that reach a node are its parent's, AND those that take its side of the parent's split. That side
is known in advance, both unshuffled and for each permutation of a bank, so no value is compared.

The kernels share two tuples.

`routes`, which `trace_routes` fills, lists the nodes to visit for each tree and group of words:

- `steps[i]`: the parent's plane, the feature's switches, the split within its tree, and -1 for a
  right child. A route's root is plane 0, and its step i writes plane i + 1.
- `ends[i]`: a leaf's plane, and its number among the forest's leaves.
- `starts[tree * n_groups + group]`: the route's first step and first end.
- `groups[word]`, and `present[word]`: the bits that stand for a row.

`sides` holds the rows that go left: `plain[split, word]`; `bank[split, permutation, word]`;
each split's `features`; and the `first_splits` of the trees.

`switches` says which subsets shuffle each feature, and `choices[feature]` by which permutation.
A call handles the words from `first` up to `last`, which are at most 16.
"""

from typing import TypeAlias

import numpy as np

from featsift.methods.permutation.forest_lanes import (
    bits_at_most,
    both,
    count_bits,
    differ,
    either,
    prefetch,
    shift_down,
    shift_up,
)
from featsift.runtime.arrays import Array, Floats, Indices, Masks
from featsift.runtime.kernels import kernel
from featsift.runtime.lanes import LANES, if_less, load, load_splat, splat, store

WORD = 32
BATCH = 64

Arrays: TypeAlias = tuple[Array, ...]


@kernel
def trace_routes(
    children: Indices,
    roots: Indices,
    numbers: Indices,
    features: Indices,
    wanted: Masks,
    steps: Indices,
    ends: Indices,
    starts: Indices,
) -> None:
    """List the nodes above the leaves that each group wants. With empty lists, only count them.

    `numbers` gives each node's number among the splits, or among the leaves.
    """
    n_groups = wanted.shape[1]
    planes = np.empty(len(children), np.int32)
    needed = np.empty(len(children), np.bool_)
    n_steps = n_ends = 0
    for tree in range(len(roots) - 1):
        root, stop = roots[tree], roots[tree + 1]
        for group in range(n_groups):
            # scikit-learn numbers a parent before its children.
            for node in range(stop - 1, root - 1, -1):
                if children[node, 0] < 0:
                    needed[node] = wanted[numbers[node], group]
                else:
                    needed[node] = needed[children[node, 0]] | needed[children[node, 1]]
            first = n_steps
            planes[root] = 0
            for node in range(root, stop):
                if not needed[node]:
                    continue
                if children[node, 0] < 0:
                    if len(ends):
                        ends[n_ends, 0], ends[n_ends, 1] = planes[node], numbers[node]
                    n_ends += 1
                    continue
                for side in range(2):
                    if needed[children[node, side]]:
                        if len(steps):
                            steps[n_steps, 0] = planes[node]
                            steps[n_steps, 1] = features[numbers[node]] * LANES
                            steps[n_steps, 2] = (numbers[node] - numbers[root]) * 2 * LANES
                            steps[n_steps, 3] = -side
                        n_steps += 1
                        planes[children[node, side]] = (n_steps - first) * BATCH
            route = tree * n_groups + group
            starts[route + 1, 0], starts[route + 1, 1] = n_steps, n_ends


@kernel
def fill_sides(
    values: Floats,
    sources: Indices,
    splits: Indices,
    inputs: Indices,
    thresholds: Floats,
    missing_left: Masks,
    sides: Array,
) -> None:
    """Note which rows go left at these splits, which are sorted by the `inputs` that they test.

    `values[input, sources[permutation, bit]]` is what the row at that bit sees.
    """
    seen = np.empty(sources.size, np.float32)
    flat_sources = sources.reshape(-1)
    flat_sides = sides.reshape(len(sides), sources.size // WORD)
    ready = -1
    for index, split in enumerate(splits):
        if inputs[index] != ready:
            ready = inputs[index]
            column = values[ready]
            for place in range(len(seen)):
                seen[place] = column[flat_sources[place]]
        limit, highest = splat(thresholds[split]), splat(np.inf)
        for word in range(flat_sides.shape[1]):
            low, high = load(seen, word * WORD), load(seen, word * WORD + LANES)
            left = bits_at_most(low, limit) | bits_at_most(high, limit) << LANES
            if missing_left[split]:
                left |= ~(bits_at_most(low, highest) | bits_at_most(high, highest) << LANES)
            flat_sides[split, word] = left


@kernel
def make_switches(masks: Masks) -> Array:
    """A vector per feature, whose lane i holds subsets i, i + 16, ... from its top bit down."""
    switches = np.empty((masks.shape[1], LANES), np.int32)
    packed = np.empty(masks.shape[1], np.uint8)
    for lane in range(LANES):
        for feature in range(len(packed)):
            packed[feature] = 0
        for subset in range(lane, len(masks), LANES):
            mask, bit = masks[subset], np.uint8(128 >> subset // LANES)
            for feature in range(len(packed)):
                packed[feature] |= bit if mask[feature] else np.uint8(0)
        for feature in range(len(packed)):
            switches[feature, lane] = np.int32(packed[feature]) << 24
    return switches


@kernel
def _planes(count: int) -> Array:
    """Zeroed planes that start on a cache line."""
    spare = np.zeros(count * BATCH + LANES, np.int32)
    skip = -(np.intp(spare.ctypes.data) // 4) % LANES
    return spare[skip : skip + count * BATCH]


@kernel
def _fetch(sides: Arrays, choices: Indices, tree: int, first: int, fetched: Array) -> None:
    """Copy a tree's plain and shuffled sides to where they stay in the cache."""
    plain, bank, features, first_splits = sides
    _, n_permutations, n_words = bank.shape
    for split in range(first_splits[tree], first_splits[tree + 1]):
        chosen = (split * n_permutations + choices[features[split]]) * n_words
        at = (split - first_splits[tree]) * 2 * LANES
        store(fetched, at, load(plain, split * n_words + first))
        store(fetched, at + LANES, load(bank, chosen + first))


@kernel
def _look_ahead(
    sides: Arrays, choices: Indices, tree: int, word: int, first: int, last: int
) -> None:
    """Request one word's share of the next tree's sides. A large bank is out in main memory."""
    _, bank, features, first_splits = sides
    _, n_permutations, n_words = bank.shape
    split, stop = (
        first_splits[tree + 1] + word - first,
        first_splits[min(tree + 2, len(first_splits) - 1)],
    )
    while split < stop:
        chosen = (split * n_permutations + choices[features[split]]) * n_words + first
        prefetch(bank, chosen)
        prefetch(bank, chosen + LANES - 1)
        split += last - first


@kernel
def _fall(
    steps: Indices, start: int, stop: int, fetched: Array, word: int, switches: Array, reach: Array
) -> None:
    """Fill the planes of `reach` from its first, along one route."""
    for plane in range(1, stop - start + 1):
        step = np.uintp(start + plane - 1)
        parent, at, side = steps[step, 0], steps[step, 2] + word, load_splat(steps, 4 * step + 3)
        plain = differ(load_splat(fetched, at), side)
        shuffled = differ(load_splat(fetched, at + LANES), side)
        switch = load(switches, steps[step, 1])
        for lane in range(0, BATCH, LANES):
            taken = if_less(switch, splat(0), shuffled, plain)
            store(reach, plane * BATCH + lane, both(load(reach, parent + lane), taken))
            switch = shift_up(switch, splat(1))


@kernel
def _fill(planes: Array, at: int, value: int) -> None:
    for lane in range(0, BATCH, LANES):
        store(planes, at + lane, splat(value))


@kernel
def _merge(planes: Array, at: int, source: Array, start: int) -> None:
    for lane in range(0, BATCH, LANES):
        store(planes, at + lane, either(load(planes, at + lane), load(source, start + lane)))


@kernel
def _read_numbers(digits: Array, n_digits: int, n_rows: int, numbers: Array) -> None:
    """Each row's number in each subset, from planes that hold its binary digits."""
    for lane in range(0, BATCH, LANES):
        for bit in range(n_rows):
            number, shift = splat(0), splat(WORD - 1 - bit)
            for digit in range(n_digits - 1, -1, -1):
                is_on = shift_down(shift_up(load(digits, digit * BATCH + lane), shift), splat(31))
                number = either(shift_up(number, splat(1)), is_on)
            store(numbers, bit * BATCH + lane, number)


@kernel
def _n_digits(largest: int) -> int:
    count = 0
    while largest >> count:
        count += 1
    return count


@kernel
def _workspace(sides: Arrays) -> Arrays:
    first_splits = sides[3]
    most = 0
    for tree in range(len(first_splits) - 1):
        most = max(most, first_splits[tree + 1] - first_splits[tree])
    return _planes(most // 2 + 1), _planes(2 * most + 2)


@kernel
def sum_true_shares(
    routes: Arrays,
    sides: Arrays,
    end_shares: Floats,
    n_classes: int,
    switches: Array,
    choices: Indices,
    first: int,
    last: int,
    totals: Floats,
) -> None:
    """Add to `totals[word, subset]` every tree's probability of the true class, over the rows.

    A word's group is the class of all its rows, and its routes lead only to that class's leaves.
    `end_shares` gives its probability at each.
    """
    steps, ends, starts, groups, present = routes
    fetched, reach = _workspace(sides)
    pure, counts = _planes(1), np.zeros((last - first, BATCH), np.int32)
    for tree in range(len(sides[3]) - 1):
        _fetch(sides, choices, tree, first, fetched)
        for word in range(first, last):
            route = tree * n_classes + groups[word]
            _fill(reach, 0, present[word])
            start, stop = starts[route, 0], starts[route + 1, 0]
            _look_ahead(sides, choices, tree, word, first, last)
            _fall(steps, start, stop, fetched, word - first, switches, reach)
            _fill(pure, 0, 0)
            for end in range(starts[route, 1], starts[route + 1, 1]):
                plane, share = ends[np.uintp(end), 0], end_shares[np.uintp(end)]
                if share == 1:
                    _merge(pure, 0, reach, plane)
                else:
                    for subset in range(BATCH):
                        totals[word, subset] += share * count_bits(reach[np.uintp(plane + subset)])
            for subset in range(BATCH):
                counts[word - first, subset] += count_bits(pure[subset])
    for word in range(first, last):
        for subset in range(BATCH):
            totals[word, subset] += counts[word - first, subset]


@kernel
def plan_boundaries(
    children: Indices, roots: Indices, numbers: Indices, features: Indices, leaves: Indices
) -> Indices:
    """The steps of `_number_leaves`, one per split. It fills `leaves` from left to right.

    Boundary i of a tree lies before its leaf i. A step holds the planes of the boundaries before,
    within and after a split's leaves, the feature's switches, and the split within its tree.
    """
    n_leaves, firsts = np.ones(len(children), np.intp), np.zeros(len(children), np.intp)
    for node in range(len(children) - 1, -1, -1):
        if children[node, 0] >= 0:
            n_leaves[node] = n_leaves[children[node, 0]] + n_leaves[children[node, 1]]
    steps, n_steps = np.empty((len(features), 5), np.uint32), 0
    for tree in range(len(roots) - 1):
        # Breadth first, so that no step has to wait for the one before it.
        queue, first_leaf = [roots[tree]], n_steps + tree
        for turn in range(roots[tree + 1] - roots[tree]):
            node = queue[turn]
            left, right, first = children[node, 0], children[node, 1], firsts[node]
            if left < 0:
                leaves[first_leaf + first] = numbers[node]
                continue
            firsts[left], firsts[right] = first, first + n_leaves[left]
            queue.append(left)
            queue.append(right)
            step, n_steps = steps[n_steps], n_steps + 1
            step[0], step[1] = first * BATCH, firsts[right] * BATCH
            step[2], step[3] = (first + n_leaves[node]) * BATCH, features[numbers[node]] * LANES
            step[4] = (numbers[node] - numbers[roots[tree]]) * 2 * LANES
    return steps


@kernel
def _number_leaves(
    steps: Indices, fetched: Array, word: int, switches: Array, later: Array, digits: Array
) -> None:
    """Planes with the binary digits of each row's leaf, counted from the left.

    `later` holds the rows that end after each boundary; the caller sets the first and the last. A
    row's digit d is the parity of the multiples of 2**d among the boundaries that it has passed.
    """
    for step in range(len(steps)):
        before, own, after = steps[step, 0], steps[step, 1], steps[step, 2]
        at, switch = steps[step, 4] + word, load(switches, steps[step, 3])
        plain, shuffled = load_splat(fetched, at), load_splat(fetched, at + LANES)
        for lane in range(0, BATCH, LANES):
            left, rows = if_less(switch, splat(0), shuffled, plain), load(later, before + lane)
            changed = both(left, differ(rows, load(later, after + lane)))
            store(later, own + lane, differ(rows, changed))
            switch = shift_up(switch, splat(1))
    one = two = three = four = splat(0)
    for digit in range(_n_digits(len(steps)) - 1, -1, -1):
        at = BATCH << digit
        while at <= len(steps) * BATCH:
            one, two = differ(one, load(later, at)), differ(two, load(later, at + LANES))
            three = differ(three, load(later, at + 2 * LANES))
            four, at = differ(four, load(later, at + 3 * LANES)), at + (2 * BATCH << digit)
        for lane, parity in enumerate((one, two, three, four)):
            store(digits, digit * BATCH + lane * LANES, parity)


@kernel
def sum_leaf_values(
    routes: Arrays,
    sides: Arrays,
    boundaries: Indices,
    leaf_values: Floats,
    sole_outputs: Indices,
    switches: Array,
    choices: Indices,
    first: int,
    last: int,
    totals: Floats,
) -> None:
    """Add to `totals[row, subset, output]` the trees' leaves, in scikit-learn's order.

    The leaves are those of `plan_boundaries`. `sole_outputs[leaf]` is its only output that is not
    0, or -1 if it has several.
    """
    present, first_splits = routes[4], sides[3]
    fetched, later = _workspace(sides)
    digits, leaves = _planes(WORD), _planes(WORD)
    _, n_subsets, n_outputs = totals.shape
    sums = totals.reshape(-1)
    for tree in range(len(first_splits) - 1):
        _fetch(sides, choices, tree, first, fetched)
        steps = boundaries[first_splits[tree] : first_splits[tree + 1]]
        first_leaf, n_digits = first_splits[tree] + tree, _n_digits(len(steps))
        values, soles = leaf_values[first_leaf:].reshape(-1), sole_outputs[first_leaf:]
        _fill(later, (len(steps) + 1) * BATCH, 0)
        for word in range(first, last):
            _fill(later, 0, present[word])
            _look_ahead(sides, choices, tree, word, first, last)
            _number_leaves(steps, fetched, word - first, switches, later, digits)
            _read_numbers(digits, n_digits, count_bits(present[word]), leaves)
            for bit in range(count_bits(present[word])):
                at, own = np.uintp((word * WORD + bit) * n_subsets), np.uintp(bit * BATCH)
                if n_outputs == 1:
                    for place in range(np.uintp(n_subsets)):
                        sums[at + place] += values[np.uint32(leaves[own + place])]
                    continue
                for subset in range(n_subsets):
                    leaf = leaves[bit * BATCH + subset]
                    sole = soles[leaf]
                    for output in range(max(sole, 0), n_outputs if sole < 0 else sole + 1):
                        totals[word * WORD + bit, subset, output] += values[
                            leaf * n_outputs + output
                        ]


@kernel
def elect_classes(
    routes: Arrays,
    sides: Arrays,
    leaf_classes: Indices,
    n_classes: int,
    switches: Array,
    choices: Indices,
    first: int,
    last: int,
    winners: Indices,
) -> None:
    """Set `winners[row, subset]` to the class that most trees name. Every leaf must be pure.

    Votes add up in counters that keep each binary digit in a plane of its own.
    """
    steps, ends, starts, _, present = routes
    fetched, reach = _workspace(sides)
    n_trees = len(sides[3]) - 1
    n_digits = _n_digits(n_trees)
    votes, counters = _planes(n_classes), _planes((last - first) * n_classes * n_digits)
    for tree in range(n_trees):
        _fetch(sides, choices, tree, first, fetched)
        start, stop = starts[tree, 0], starts[tree + 1, 0]
        n_live = _n_digits(tree + 1)
        for word in range(first, last):
            _fill(reach, 0, present[word])
            _look_ahead(sides, choices, tree, word, first, last)
            _fall(steps, start, stop, fetched, word - first, switches, reach)
            for end in range(starts[tree, 1], starts[tree + 1, 1]):
                _merge(votes, leaf_classes[end] * BATCH, reach, ends[end, 0])
            for label in range(n_classes):
                counter = ((word - first) * n_classes + label) * n_digits * BATCH
                for lane in range(0, BATCH, LANES):
                    carry = load(votes, label * BATCH + lane)
                    for digit in range(n_live):
                        old = load(counters, counter + digit * BATCH + lane)
                        store(counters, counter + digit * BATCH + lane, differ(old, carry))
                        carry = both(old, carry)
                _fill(votes, label * BATCH, 0)
    for word in range(first, last):
        leaders = _leaders(
            counters[(word - first) * n_classes * n_digits * BATCH :], n_classes, n_digits
        )
        own = winners[word * WORD :].reshape(-1)
        _read_numbers(leaders, _n_digits(n_classes - 1), count_bits(present[word]), own)


@kernel
def _leaders(counters: Array, n_classes: int, n_digits: int) -> Array:
    """The binary digits of the first class with the highest count. Class 0's counter is spent."""
    n_label_digits = _n_digits(n_classes - 1)
    leaders = _planes(n_label_digits)
    for label in range(1, n_classes):
        for lane in range(0, BATCH, LANES):
            other = label * n_digits * BATCH + lane
            ahead = splat(0)
            for digit in range(n_digits):
                theirs = load(counters, other + digit * BATCH)
                unequal = differ(theirs, load(counters, digit * BATCH + lane))
                ahead = differ(ahead, both(unequal, differ(ahead, theirs)))
            for digit in range(n_digits):
                best = load(counters, digit * BATCH + lane)
                change = both(ahead, differ(best, load(counters, other + digit * BATCH)))
                store(counters, digit * BATCH + lane, differ(best, change))
            for digit in range(n_label_digits):
                old = load(leaders, digit * BATCH + lane)
                change = both(ahead, differ(old, splat(-(label >> digit & 1))))
                store(leaders, digit * BATCH + lane, differ(old, change))
    return leaders
