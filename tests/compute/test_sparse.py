import numpy as np
import pytest
import scipy.sparse as sp

from hitopic._compute import sparse


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_blocks_cover_every_row_once(container, monkeypatch):
    monkeypatch.setattr(sparse, "_BLOCK_NONZEROS", 20)
    X = np.random.default_rng(0).poisson(np.linspace(0, 1, 40)[:, None], (40, 50))
    blocks = list(sparse.row_blocks(container(X)))
    assert len(blocks) > 5
    assert all((X[rows] == block.toarray()).all() for rows, block in blocks)
    assert np.concatenate([np.arange(40)[rows] for rows, _ in blocks]).tolist() == list(range(40))
