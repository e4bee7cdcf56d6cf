"""A tree around the user's codes. Each code's documents, and those with none, get a branch of their own.

A *path* is a class for each level of codes: a code, or "other", whose number follows that level's codes.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch

from hitopic._clusters.finding.grouping import partition
from hitopic._clusters.finding.kmeans import cluster_sums
from hitopic._clusters.finding.levels import ClusterTree, cluster_links, cluster_tree, merged_levels
from hitopic._clusters.finding.neighbours import Neighbourhood
from hitopic._clusters.finding.shape import sizes_between
from hitopic._inputs.codebook import Codebook

# A branch's number of topics is proportional to this power of its size, so that small codes are divided too.
_SIZE_POWER = 0.75
# A coarse code gets children without a name if this many of its documents have no finer code.
_FEWEST_UNCODED = 5
# Under "auto", codes are divided further if the data have this many leaves for each topic of their level.
_LEAST_LEAVES = 1.2
# This is larger than any score of a classifier, so that an example stays in its class.
_CERTAIN = 10.0


def check_room(book: Codebook, level: int, n_topics: Sequence[int]) -> list[int]:
    """Return the number of topics without a code in each level of codes. Raise if the codes do not fit."""
    if level + len(book.names) > len(n_topics):
        raise ValueError(
            f"labels has {len(book.names)} levels of codes from seed_level={level} down, but n_topics has "
            f"only {len(n_topics)} level(s). Add a level, or leave out the finest column."
        )
    for at, names in enumerate(book.names):
        # Every topic of the level above needs a child, also if no finer code is under it.
        n_needed = len(names) + (at and n_topics[level + at - 1] - len(set(book.parents[at])))
        if n_needed > n_topics[level + at]:
            raise ValueError(
                f"labels and seed_words need {n_needed} topics at level {level + at}, but n_topics has only "
                f'{n_topics[level + at]}. Ask for more, choose a finer seed_level, or use n_topics="auto".'
            )
    return [n_topics[level + at] - len(names) for at, names in enumerate(book.names)]


def choose_paths(
    book: Codebook, scores: np.ndarray, examples: np.ndarray, n_spare: Sequence[int | None]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the paths that get a branch, as paths x levels, and the best path of each document."""
    paths, total = np.zeros((1, 0), dtype=int), np.zeros((len(scores), 1), dtype=np.float32)
    by_level = np.split(scores, np.cumsum([len(names) + 1 for names in book.names])[:-1], axis=1)
    for level, (own, parents, spare) in enumerate(zip(by_level, book.parents, n_spare, strict=True)):
        other = len(parents)
        own = own + _CERTAIN * (examples[:, [level]] == np.arange(other + 1))
        above = np.array(
            [np.flatnonzero(paths[:, -1] == code)[0] for code in parents] if level else [0] * other
        )
        childless = np.setdiff1d(np.arange(len(paths)), above)
        n_uncoded = np.bincount(total.argmax(axis=1)[examples[:, level] == other], minlength=len(paths))
        wanting = [at for at in np.argsort(-n_uncoded, kind="stable") if at in above]
        n_wanted = max(int(np.sum(n_uncoded[wanting] >= _FEWEST_UNCODED)), bool(spare and not len(childless)))
        if spare is not None:
            # The topics above that have no name each take one of the spare topics.
            n_unnamed = (
                (n_spare[level - 1] or 0) + len(book.parents[level - 1]) - len(set(parents)) if level else 0
            )
            n_wanted = min(n_wanted, spare - n_unnamed)
        above = np.concatenate([above, childless, wanting[:n_wanted]]).astype(int)
        classes = np.arange(len(above)).clip(max=other)
        paths, total = np.column_stack([paths[above], classes]), total[:, above] + own[:, classes]
    best = total.argmax(axis=1)
    for empty in np.setdiff1d(np.arange(len(paths)), best):
        best[np.where(np.bincount(best)[best] > 1, total[:, empty], -np.inf).argmax()] = empty
    return paths, best


def sizes_around(
    book: Codebook, level: int, paths: np.ndarray, n_rows: np.ndarray, chosen: Sequence[int]
) -> tuple[list[int], int]:
    """Fit the codes into the shape that the data have `chosen`. Return the sizes, and the codes' level."""
    are_leaves, level = level >= max(1, len(chosen) - 1), min(level, len(chosen) - 1)
    sizes = list(chosen[:level])
    for at, names in enumerate(book.names):
        is_other = paths[:, at] == len(names)
        share = n_rows[is_other].sum() / n_rows.sum()
        # The other topics get about as many documents as a code, but their number is limited by the chosen
        # size of this level.
        like_codes = min(len(names) * share / max(1 - share, 1e-9), max(chosen[level], len(names)))
        n_others = math.ceil(min(math.inf if are_leaves else like_codes, share * chosen[-1]))
        n_needed = (
            sizes[-1] - len(set(book.parents[at])) + len(set(book.parents[at]) & set(paths[is_other, at - 1]))
            if at
            else 0
        )
        sizes.append(len(names) + max(n_others, n_needed))
    sizes[:level] = [min(size, sizes[level]) for size in sizes[:level]]
    if not are_leaves and chosen[-1] >= _LEAST_LEAVES * sizes[-1]:
        sizes += sizes_between(sizes[-1], chosen[-1])[1 if len(sizes) == 1 else -1 :]
    return sizes, level


def guided_tree(
    documents: Neighbourhood,
    book: Codebook,
    paths: np.ndarray,
    path_of: np.ndarray,
    n_topics: Sequence[int],
    level: int,
    generator: torch.Generator,
    random: np.random.Generator,
) -> tuple[ClusterTree, np.ndarray]:
    """Return the tree with a branch for each path, and the path of each leaf."""
    counts = _allot(book, paths, np.bincount(path_of, minlength=len(paths)), n_topics[level:])
    leaves, ancestors = np.zeros(len(path_of), dtype=int), []
    first = np.array([len(names) for names in book.names] + [0] * (counts.shape[1] - paths.shape[1]))
    for number, (path, sizes) in enumerate(zip(paths, counts, strict=True)):
        inside = path_of == number
        branch = cluster_tree(documents.subset(inside), sizes.tolist(), generator, random, is_branch=True)
        leaves[inside] = branch.leaves + counts[:number, -1].sum()
        # In each level, a code has the column of its number, and the other topics follow.
        columns = np.column_stack(branch.path_columns()) + first
        is_named = np.flatnonzero(path < [len(names) for names in book.names])
        columns[:, is_named] = path[is_named]
        first += np.where(np.isin(np.arange(len(sizes)), is_named), 0, sizes)
        ancestors.append(columns)
    columns, path_of_leaf = np.vstack(ancestors), np.repeat(np.arange(len(paths)), counts[:, -1])
    order = np.argsort(columns[:, -1])
    parents = [
        columns[np.unique(columns[:, at], return_index=True)[1], at - 1] for at in range(1, counts.shape[1])
    ]
    if level:
        links = cluster_links(documents, cluster_sums(documents.points, columns[leaves, 0], n_topics[level]))
        parents = merged_levels(links, partition(links, n_topics[0], random), n_topics[:level]) + parents
    return ClusterTree(columns[leaves, -1], parents, n_topics[-1]), paths[path_of_leaf[order]]


def _allot(book: Codebook, paths: np.ndarray, n_rows: np.ndarray, n_topics: Sequence[int]) -> np.ndarray:
    """Return paths x levels: each branch's number of topics. A code is one topic, which paths may share."""
    counts = [np.ones(len(paths), dtype=int)]
    for at, size in enumerate(n_topics):
        own, n_named = counts[-1].copy(), len(book.names[at]) if at < len(book.names) else 0
        free = np.flatnonzero(paths[:, at] == n_named) if n_named else np.arange(len(paths))
        for _ in range(size - n_named - own[free].sum()):
            claims = np.where(own < n_rows, n_rows**_SIZE_POWER, 1e-9) / (own + 0.5)
            own[free[claims[free].argmax()]] += 1
        counts.append(own)
    return np.column_stack(counts[1:])
