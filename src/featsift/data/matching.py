"""Pair two lists of names, of samples or of features, however a program has respelled one."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import product
from typing import Any, NamedTuple

from featsift.errors import InputError, listed
from featsift.runtime.text import fold

Names = Sequence[str]
Affix = tuple[str, str]  # what stands before and after every name

_R_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
    "|NA_(integer|real|complex|character)_"
)
_NUMBER = re.compile(r"X?0*(\d+)(?:[.,]0*|[.,](\d+))?")
_FILE = re.compile(
    r"(?i)(?:.*[/\\](?!Aligned\.))?(.+?)[/\\._]?(?:Aligned\..*|sorted)?\.(?:[bs]am|cram|cel|fastq"
    r"|fq|raw|d|dia|wiff|mzx?ml|fcs|idat|txt|[ct]sv|counts?|nii|nrrd)(?:\.gz)?|(ENS[A-Z]+\d+)\.\d+"
)
# Where a program writes several quantities for each sample, the one to analyse.
_QUANTITIES = ["lfq", "normali[sz]ed", "intensity|abundance|quantity|area", "count", "tpm"]


def _plain(name: str) -> str:
    """One spelling for equal numbers, a file and its sample, Ensembl's versions, a-b and a_b."""
    if number := _NUMBER.fullmatch(name):
        return f"{float(f'{number[1]}.{number[2]}'):.12g}" if number[2] else number[1]
    file = "." in name and _FILE.fullmatch(name)
    return re.sub(r"(?<=\w)[-_ ](?=\w)", ".", fold(file[1] or file[2] if file else name))


def _as_in_r(name: str) -> str:
    """What R's `make.names` makes of a name."""
    valid = name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}"
    return _plain(re.sub(r"[^\w.]", ".", valid) + "." * bool(_R_RESERVED.fullmatch(valid)))


# Strictest first. R respells one side only: on both, `CD4+` would be `CD4-`.
_SPELLINGS: list[tuple[Callable[[str], str], Callable[[str], str]]]
_SPELLINGS = [(str, str), (fold, fold), (_plain, _plain), (_as_in_r, _plain), (_plain, _as_in_r)]


class Link(NamedTuple):
    """Two lists of names, respelled so that they share the most. `affix` was cut from the first."""

    n_shared: int
    keys: list[str]
    other_keys: list[str]
    affix: Affix | None = None

    @classmethod
    def of(cls, keys: list[str], other_keys: list[str], affix: Affix | None = None) -> "Link":
        return cls(len(set(keys).intersection(other_keys) - {""}), keys, other_keys, affix)

    @property
    def share(self) -> float:
        return self.n_shared / max(min(len(self.keys), len(self.other_keys)), 1)

    def pairs(self) -> dict[int, int]:
        """Places in the first list, and their places in the other. Names that collide have none."""
        counts = Counter(self.keys + self.other_keys)
        places = {key: j for j, key in enumerate(self.other_keys) if key and counts[key] == 2}
        return {i: places[key] for i, key in enumerate(self.keys) if key in places}

    def collisions(self) -> Iterator[list[int]]:
        """For each list, the places of the names that match but cannot be told apart."""
        shared = set(self.keys).intersection(self.other_keys) - {""}
        for keys in self.keys, self.other_keys:
            counts = Counter(keys)
            yield [i for i, key in enumerate(keys) if counts[key] > 1 and key in shared]


def link_names(
    ours: Mapping[Any, Names],
    theirs: Mapping[Any, Names],
    enough: float = 1,
    both_ways: bool = True,
) -> dict[tuple[Any, Any], Link]:
    """Link each of our lists to each of theirs, ever more loosely until one shares `enough`.

    Our names may have an affix that theirs lack, and with `both_ways` the reverse.
    """
    links = dict.fromkeys(product(ours, theirs), Link(0, [], []))

    def improve(pair: tuple[Any, Any], link: Link) -> None:
        links[pair] = max(links[pair], link, key=lambda one: one.n_shared)

    for spellings in _SPELLINGS:
        keys, others = (
            {label: [name and spell(name) for name in names] for label, names in side.items()}
            for side, spell in zip((ours, theirs), spellings, strict=True)
        )
        for a, b in links:
            improve((a, b), Link.of(keys[a], others[b]))
        if (share := max((link.share for link in links.values()), default=1)) >= enough:
            return links
    for spell, (a, b) in product((str, _plain), links if share <= 0.5 else ()):
        names, other_names = list(map(spell, ours[a])), list(map(spell, theirs[b]))
        improve((a, b), _link_by_affix(names, other_names))
        if both_ways:
            back = _link_by_affix(other_names, names)
            improve((a, b), Link(back.n_shared, back.other_keys, back.keys))
    return links


def strip_affix(names: Names, affix: Affix = ("", "")) -> list[str]:
    """The names inside the affix, in which 0 stands for any number. "" for one that has another."""
    pattern = re.compile("(.+?)".join(re.escape(part).replace("0", r"\d+") for part in affix))
    found = (pattern.fullmatch(re.sub(r"[\W_]", ".", fold(name))) for name in names)
    return [one[1] if one else "" for one in found]


def _link_by_affix(names: Names, bare: Names) -> Link:
    """Find the `bare` names as whole words inside the others, all with the same text around."""
    whole, keys = strip_affix(names), strip_affix(bare)
    whole = ["" if _NUMBER.fullmatch(name) else name for name in whole]  # 405.5 is no 405.
    # A small number is inside many names by chance.
    probes = [key for key in keys[:: len(keys) // 10 + 1] if re.search(r"[^\d.]|\d{3}", key)]
    around = (f".{name}.".partition(f".{key}.") for key in probes for name in whole if key in name)
    affixes = {(f"{a}."[1:], f".{b}"[:-1]) for a, key, b in around if key and a + b}
    links = []
    for affix in sorted({(re.sub(r"\d+", "0", a), re.sub(r"\d+", "0", b)) for a, b in affixes}):
        link = Link.of(strip_affix(whole, affix), keys, affix)
        is_usual = link.n_shared > 2 or sum(map(bool, link.keys)) > max(len(names) / 2, 1)
        # Beside a plain `a`, `a_sd` is something else.
        if link.share > 0.5 and is_usual and set(link.keys).isdisjoint(filter(None, whole)):
            links.append(link)
    for quantity in _QUANTITIES:
        links = [link for link in links if re.search(quantity, str(link.affix))] or links
    if len(links) > 1:
        rivals = [names[link.keys.index(min({*link.keys} & {*keys} - {""}))] for link in links]
        raise InputError(
            f"The names {listed(bare, 3)} each fit several others, such as {listed(rivals)}. "
            "Write them in full, as the wanted ones are spelled."
        )
    return links[0] if links else Link(0, [], [])


def find_names(wanted: Names, names: Names, examples: Names = ()) -> dict[str, int]:
    """The place of each wanted name that is there, as it is or else respelled.

    Only other `examples` of their kind can show that an affix of the wanted names means nothing.
    """
    places, sought = {name: j for j, name in enumerate(names)}, dict.fromkeys([*wanted, *examples])
    found = {name: places[name] for name in sought if name in places}
    if any(name not in found for name in wanted):
        absent = [name for name in sought if name not in found]
        both_ways = bool(examples) and len(absent) > len(found)
        pairs = link_names({0: names}, {0: absent}, 1, both_ways)[0, 0].pairs()
        found |= {absent[j]: place for place, j in pairs.items() if names[place] not in found}
    return {name: found[name] for name in wanted if name in found}


def nearest(name: str, names: Names) -> list[str]:
    by_fold = {fold(other): other for other in names}
    return [by_fold[key] for key in get_close_matches(fold(name), by_fold)]
