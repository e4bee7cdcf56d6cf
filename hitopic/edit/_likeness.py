"""How alike leaves are, by the words of their documents."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._compute.arrays import divide
from hitopic._compute.sparse import with_values
from hitopic._model.curated import CuratedTopics


def leaf_cosines(topics: CuratedTopics, new: sp.csr_array | None = None) -> np.ndarray:
    """Return the cosines between the visible leaves, and after them those with the counts `new`.

    A leaf's vector is the root of each word's share, less the mean over the leaves. The root keeps
    the few commonest words from deciding.
    """
    n_holding = topics.leaf_counts.table()
    if new is not None:
        n_holding.resize((n_holding.shape[0], new.shape[1]))
        n_holding = sp.vstack([n_holding, new], format="csr")
    shares = sp.csr_array(normalize(n_holding, norm="l1"))
    roots = with_values(shares, np.sqrt(shares.data))
    products = (roots @ roots.T).toarray()
    products += products.mean() - products.mean(axis=0) - products.mean(axis=1)[:, None]
    lengths = np.sqrt(products.diagonal().clip(0))
    return divide(products, np.outer(lengths, lengths))
