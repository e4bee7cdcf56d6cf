"""How a later batch moves the word vectors of a model that clusters documents."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.network import Network
from hitopic._clusters.reading.corpus import Corpus
from hitopic._compute.sparse import Rows, with_values
from hitopic._compute.weighting import idf

# The mean of a batch's document vectors is shrunk as if by this many more at the origin.
_SHRINKING_DOCUMENTS = 10


def move_words(network: Network, corpus: Corpus) -> None:
    """Average each word's vector with that of its new documents, by the numbers of old and new ones.

    This is one step of the SVD that gave the vectors, which gradient steps alone cannot make up for.
    It also gives a vector to a word that first occurs now.
    """
    processes, words, before = corpus.processes, network.tensors.word_vectors, network.tensors.support
    added = torch.as_tensor(corpus.word_support, device=network.device).to(before.dtype)
    counts = Rows(with_values(corpus.sample, np.log1p(corpus.sample.data)), network.device, transposable=True)
    # An IDF that takes the commonest word to be in half of the documents.
    support = (before + added).cpu().numpy()
    rarity = torch.as_tensor(idf(support, 2 * support.max() - 1)).to(before)
    documents = normalize(counts.times(words * (rarity * network.reliability())[:, None]), dim=1)
    # Centring and whitening keep all words from drifting toward the commonest theme. A handful of
    # documents cannot tell what is common, so both are shrunk.
    documents -= processes.sum(documents.sum(dim=0)) / (
        sum(processes.gather(len(documents))) + _SHRINKING_DOCUMENTS
    )
    squares, axes = torch.linalg.eigh(processes.sum(documents.T @ documents))
    documents = normalize(documents @ (axes * (squares + 1).rsqrt()) @ axes.T, dim=1)
    context = normalize(processes.sum(counts.transposed_times(documents)), dim=1)
    length = torch.where(before > 0, words.norm(dim=1), 1)[:, None]
    words.copy_(normalize(words * before[:, None] + context * added[:, None], dim=1) * length)
    before += added
