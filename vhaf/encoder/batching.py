"""Batches of sentences of similar length."""

from collections.abc import Iterator, Sequence


def length_sorted_batches(
    lengths: Sequence[int], max_tokens: int, *, padded: bool = False
) -> Iterator[list[int]]:
    """Positions in `lengths`, shortest first, in batches of at most `max_tokens` tokens (or one sentence).

    Where a batch will be `padded`, each sentence counts as much as its longest.
    """
    batch: list[int] = []
    tokens = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        needed = (len(batch) + 1) * lengths[position] if padded else tokens + lengths[position]
        if batch and needed > max_tokens:
            yield batch
            batch, tokens = [], 0
        batch.append(position)
        tokens += lengths[position]
    if batch:
        yield batch
