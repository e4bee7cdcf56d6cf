"""How well the topic weights from one half of a document predict the words of the other half."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._compute.sparse import Rows, row_blocks, row_of_each, select


def completion(
    components: np.ndarray, frequency: np.ndarray, weigh: Callable[[slice, sp.csr_array], np.ndarray], X: Any
) -> tuple[float, float]:
    """Split each row's distinct words into two alternating halves, and predict each from the other.

    Return the gain per token over plain word frequencies, and those frequencies' log-likelihood per token.
    """
    by_word = torch.as_tensor(np.ascontiguousarray(components.T), dtype=torch.float64)
    likelihood = baseline = tokens = 0.0
    for rows, block in row_blocks(X):
        even = (np.arange(block.nnz) - block.indptr[row_of_each(block)]) % 2 == 0
        for half in (even, ~even):
            weights = torch.as_tensor(weigh(rows, select(block, half)), dtype=torch.float64)
            hidden = Rows(select(block, ~half), by_word.device, torch.float64)
            likelihood += float(hidden.values @ hidden.sampled(weights, by_word).log())
        baseline += block.data @ np.log(frequency[block.indices])
        tokens += block.data.sum()
    if not tokens:
        raise ValueError("X holds no words, so there is nothing to predict.")
    return float((likelihood - baseline) / tokens), float(baseline / tokens)
