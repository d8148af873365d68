"""Divides rows so that each part gets its share of every label, after Sechidis et al. (2011)."""

from collections.abc import Sequence

import numpy as np

from vhaf.data.rows import Rows


def stratified(rows: Rows, shares: Sequence[float], seed: int) -> np.ndarray:
    """[R]: each row's part. Duplicates stay together, and a class's only row goes to the largest part."""
    _, first_G, twin_R = np.unique(rows.twins_R, return_index=True, return_inverse=True)
    # In the order of the stored keys, on which the split of every stored search depends.
    _, group_R = np.unique(rows.keys_R[first_G][twin_R], return_inverse=True)
    labels_GN = np.zeros((group_R.max() + 1, len(rows.classes) + 1), bool)
    positive_rows, columns = np.nonzero(rows.labels_RN)
    labels_GN[group_R[positive_rows], columns] = True
    labels_GN[:, -1] = ~labels_GN.any(1)  # the background is shared out like a class
    counts_N = labels_GN.sum(0)
    due_PN = np.outer(shares, counts_N)
    wanted_PN, part_G, generator = due_PN.copy(), np.full(len(labels_GN), -1), np.random.default_rng(seed)
    for column in np.argsort(counts_N, kind="stable"):  # a rare class has the fewest rows to choose from
        for group in generator.permutation(np.flatnonzero(labels_GN[:, column] & (part_G < 0))):
            # To the part that lacks the most of what it is due, where the row's rarer labels count for more.
            own = np.flatnonzero(labels_GN[group])
            part_G[group] = part = (
                ((wanted_PN[:, own] - 0.5) / due_PN[:, own] / counts_N[own]).sum(1).argmax()
            )
            wanted_PN[part, own] -= 1
    return part_G[group_R]
