"""Explains why data does not give episodes of a shape, and which shape it does give."""

from collections.abc import Callable, Iterable, Mapping

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeShape
from vhaf.data.notes import quoted, some
from vhaf.data.split import large_enough
from vhaf.errors import NoEpisodesError


def small_classes(corpora: Iterable[Corpus], needed: int) -> list[str]:
    """The classes with fewer than `needed` sentences, in words, the largest first."""
    sizes = {name: len(rows) for corpus in corpora for name, rows in corpus.examples.items()}
    small = sorted((name for name in sizes if sizes[name] < needed), key=lambda name: -sizes[name])
    return [f"{quoted(name)} has {sizes[name]}" for name in small]


def shape_error(
    shape: EpisodeShape, parts: Mapping[str, Corpus], where: str, works: Callable[[int, int], bool], flag: str
) -> NoEpisodesError:
    """`flag` is how the command at hand sets one number of the shape, such as "--{} {}"."""
    needed = shape.shots + shape.queries
    counts = (f"{part} has {len(large_enough(corpus.examples, needed))}" for part, corpus in parts.items())
    small = small_classes(parts.values(), needed)
    too_small = f" (too small: {some(small, 4)})" if small else ""
    remedies = []
    for other in workable_shapes(shape, works):
        flags = " ".join(flag.format(key, value) for key, value in other if value != getattr(shape, key))
        remedies.append(f"{other} {other.queries}-query ({flags})")
    advice = f"{' or '.join(remedies)} would work"
    if not remedies:
        advice = f"no shape works, since the smallest needs 2 classes of 2 sentences {where}; add classes"
    return NoEpisodesError(
        f"episode.ways is {shape.ways} and episode.shots + episode.queries is {needed}, which needs "
        f"{shape.ways} classes {where}, each with {needed} sentences of its own; "
        f"of classes that large, {', '.join(counts)}{too_small}; {advice}"
    )


def workable_shapes(shape: EpisodeShape, works: Callable[[int, int], bool]) -> list[EpisodeShape]:
    """The nearest shapes for which `works(ways, shots + queries)`: fewer ways, and fewer sentences."""
    needed = shape.shots + shape.queries
    found = [
        (_largest(shape.ways - 1, lambda ways: works(ways, needed)), needed),
        (shape.ways, _largest(needed - 1, lambda count: works(shape.ways, count))),
    ]
    if not any(map(all, found)):
        fewer = _largest(needed - 1, lambda count: works(2, count))
        found = [(fewer and _largest(shape.ways - 1, lambda ways: works(ways, fewer)), fewer)]
    shapes = []
    for ways, count in filter(all, found):
        shots = min(shape.shots, count - min(shape.queries, count // 2))
        shapes.append(EpisodeShape(ways=ways, shots=shots, queries=count - shots))
    return shapes


def _largest(most: int, works: Callable[[int], bool]) -> int:
    """By bisection from 2 to `most`, or 0. Whatever it returns was tried."""
    found, least = 0, 2
    while least <= most:
        middle = (least + most) // 2
        if works(middle):
            found, least = middle, middle + 1
        else:
            most = middle - 1
    return found
