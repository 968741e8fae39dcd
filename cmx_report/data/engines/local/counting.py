"""Counts the cases by label and by some rules' decisions, in one pass over the rows."""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

# It loads `scipy.sparse` on first use, which most runs never come to.
import scipy

from cmx_report.data.engines.local.batches import Batch
from cmx_report.data.keys import COUNT, LABEL, WEIGHT, Key, amount_names
from cmx_report.stats.arrays import Array, count_codes
from cmx_report.stats.summaries.contingency import ContingencyTable, Sums, compact_factors

_DENSE_CELLS = 1 << 21
_DENSE_CELLS_BY_GROUP = 1 << 22
_LARGEST_GRAM = 2_500


def weights_of(batch: Batch | Mapping[Key, Array]) -> tuple[Array | None, Array | None]:
    """Returns each row's sum of weights and sum of squared weights, both of shape (rows,). None stands for ones."""
    count, weight = batch.get(COUNT), batch.get(WEIGHT)
    if weight is None:
        return count, count
    total = weight if count is None else weight * count
    return total, total * weight


def _quantities(batch: Batch) -> Iterator[Array | None]:
    """Yields the arrays to sum by cell, each of shape (rows,), or None for ones.

    The count comes first. Then come `total`, `cross` and `squares` of a `Sums`, for the weights and for each amount.
    """
    total, squares = weights_of(batch)
    yield from (batch.get(COUNT), total, squares, squares)
    for name in amount_names(batch):
        amount = batch["amount", name]
        cross = amount if squares is None else amount * squares
        yield from (amount if total is None else amount * total, cross, cross * amount)


class BatchCounts(NamedTuple):
    """This holds one batch's sums in the non-empty cells of the contingency table."""

    # Each cell's flat index into the table, of shape (cells,).
    codes: Array
    # Of shape (quantities, cells), in the order of `_quantities`.
    sums: Array
    # For the weights and then each amount, a matrix of shape (groups, table size). It is empty if there are no groups.
    by_group: list[Any]
    amounts: list[str]


def count_batch(
    batch: Batch, decisions: Sequence[Array], group: Array | None, shape: Sequence[int], groups: int
) -> BatchCounts:
    """Counts a batch by its labels and decisions.

    Each decision has the shape (rows,), as has `group`, which gives each row's cluster or random group below `groups`.
    `shape` is the number of classes, and then the number of each rule's actions.
    """
    size = math.prod(shape)
    codes = batch[LABEL].astype(np.min_scalar_type(size) if size < 2**16 else np.int32 if size < 2**31 else np.int64)
    for levels, decision in zip(shape[1:], decisions, strict=True):
        codes *= levels
        codes += decision.astype(codes.dtype, copy=False)
    occupied, cells = (np.arange(size), codes) if size <= _DENSE_CELLS else np.unique(codes, return_inverse=True)
    quantities = list(_quantities(batch))
    # Several quantities are often one array, or all ones.
    summed = {id(quantity): quantity for quantity in quantities}
    indexes = cells.astype(np.intp, copy=False) if len(summed) > 1 else cells
    sums = {
        key: count_codes(cells, len(occupied)) if quantity is None else np.bincount(indexes, quantity, len(occupied))
        for key, quantity in summed.items()
    }
    is_used = sums[id(quantities[0])] > 0
    return BatchCounts(
        occupied[is_used],
        np.array([sums[id(quantity)][is_used] for quantity in quantities], np.float64),
        [] if group is None else [_by_group(group, codes, quantity, groups, size) for quantity in quantities[1::3]],
        amount_names(batch),
    )


def joint_table(counted: Iterable[BatchCounts], shape: Sequence[int], is_raw: bool = False) -> ContingencyTable:
    """Adds up the batches' counts. With `is_raw`, `by_cluster` keeps a row for each group, and is not compacted."""
    found_codes, found_sums, by_group, names = [], [], list[Any](), list[str]()
    for codes, sums, matrices, names in counted:  # noqa: B007 (every batch has the same names)
        found_codes.append(codes)
        found_sums.append(sums)
        by_group = list(map(operator.iadd, by_group, matrices)) if by_group else matrices
    codes, cell = np.unique(np.concatenate(found_codes), return_inverse=True)
    totals = [np.bincount(cell, row) for row in np.concatenate(found_sums, axis=1)]
    factors = _factors(by_group, codes, is_raw) if by_group else [None] * (1 + len(names))
    weight, *amounts = (
        Sums._make([*totals[1 + 3 * index : 4 + 3 * index], factor]) for index, factor in enumerate(factors)
    )
    actual, *rules = np.unravel_index(codes.astype(np.intp), tuple(shape))
    by_rule = np.array(rules, np.intp).reshape(len(rules), len(codes))
    return ContingencyTable(
        shape[0], tuple(shape[1:]), actual, by_rule, totals[0], weight, dict(zip(names, amounts, strict=True))
    )


def _by_group(group: Array, codes: Array, values: Array | None, groups: int, size: int) -> Any:
    """Sums `values` into a matrix of shape (groups, size), by each row's group and code. A large one is sparse."""
    if groups * size <= _DENSE_CELLS_BY_GROUP:
        cells = np.multiply(group, size, dtype=np.intp)
        cells += codes
        return np.bincount(cells, values, groups * size).reshape(groups, size)
    return scipy.sparse.csr_array((np.ones(len(codes)) if values is None else values, (group, codes)), (groups, size))


def _factors(by_group: list[Any], codes: Array, is_raw: bool) -> list[Any]:
    """Returns `Sums.by_cluster` for the weights and then each amount, with a column for each of `codes`.

    Where it saves rows, the totals by group are replaced with smaller factors that have the same Gram matrix.
    """
    matrices = [
        matrix[:, codes].astype(np.float64)
        if isinstance(matrix, np.ndarray)
        else scipy.sparse.csr_array(
            (matrix.data, np.searchsorted(codes, matrix.indices), matrix.indptr), (matrix.shape[0], len(codes))
        )
        for matrix in by_group
    ]
    columns = len(matrices) * len(codes)
    if is_raw or columns > min(_LARGEST_GRAM, matrices[0].shape[0]):
        return matrices
    stacked = np.hstack(matrices) if isinstance(matrices[0], np.ndarray) else scipy.sparse.hstack(matrices, "csr")
    gram = stacked.T @ stacked
    return compact_factors(gram if isinstance(gram, np.ndarray) else gram.toarray(), len(matrices))
