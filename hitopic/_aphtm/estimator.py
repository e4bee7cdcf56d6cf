"""The APHTM estimator: parameters, validation and fitted attributes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.utils import check_random_state

from hitopic._aphtm import edited, fitting, streaming
from hitopic._aphtm.arguments import check_method, check_new, check_training, read_settings
from hitopic._aphtm.checkpoint import Checkpoint
from hitopic._aphtm.completion import completion
from hitopic._aphtm.course import Course, progress_bar
from hitopic._aphtm.guidance import pretrained_vectors, read_guide, seed_columns
from hitopic._aphtm.inference import Encoder
from hitopic._aphtm.state import State
from hitopic._aphtm.unfamiliar import rows_to_learn
from hitopic._aphtm.words.fitting import fit as fit_words
from hitopic._clusters.coding import PassageLabels
from hitopic._clusters.finding.shape import largest_shape
from hitopic._clusters.reading.boilerplate import Boilerplate, stripped
from hitopic._clusters.reading.corpus import Corpus, check_size
from hitopic._clusters.samples import Samples
from hitopic._clusters.scorer import Filer
from hitopic._clusters.words.company import Wording
from hitopic._clusters.words.space import GRAPH_STRENGTH
from hitopic._compute import memo
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import limit_threads, resolve_device
from hitopic._inputs.codebook import label_columns
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic._model.base import TopicModel, fitted_topics
from hitopic._storage.archive import fingerprint
from hitopic._validation import check_level, is_integer


class APHTM(TopicModel):
    """A tree of topics from a document-term matrix.

    By default it clusters the documents into a tree, and then trains a variational autoencoder that gives
    each document's weights and each topic's word probabilities. That network is adapted from the AP-HTM
    paper (Liu, Chen, Zhu and Rao), but the tree does not come from the paper's method. For that method, pass
    `learn_from="words"`.

    Parameters
    ----------
    n_topics : int, sequence of int or "auto", default=(8, 32, 128)
        The number of topics per level, in ascending or descending order. An int gives one level. With "auto",
        the model chooses up to three levels and their sizes.
    learn_from : {"documents", "words"}, default="documents"
        With "documents", each leaf is a cluster of documents. This is faster, and better for sorting texts.
        "words" is Algorithm 1 of the paper: the network learns the topics and the hierarchy from a random
        start, and each topic is a cluster of words. It takes no `n_topics="auto"`, `seed_words`, `labels` or
        `embeddings`.
    level : int, default=-1
        The level that `transform`, `components_`, `inverse_transform`, `score` and
        `get_feature_names_out` describe: 0 for the roots and -1 for the leaves. You can change it after the
        fit.
    seed_words : dict from str to list of str, optional
        The names of topics that you define, each with a few of its words. The rest of the tree is learned as
        usual. The fit then needs the vocabulary: see `TopicPipeline`.
    seed_level : int, default=0
        The level of the seeded topics, and of the first column of `labels`.
    word_vectors : array, mapping, path or function, optional
        Pretrained vectors, which are combined with those learned from the corpus. Pass an array with one row
        per word, a mapping such as gensim's KeyedVectors, a GloVe or word2vec text file, or a function from a
        list of words to their vectors. All except the array need the vocabulary. If a word's vector is
        missing, None, all zeros or NaN, only the corpus is used for that word.
    cluster_weight : float, default=0.05
        The weight of the anchor clustering loss (Eq. 10 of the paper). This loss and the next three belong to
        `learn_from="words"`; the default model has none of them. A weight of 0 turns a loss off.
    intra_weight : float, default=10.0
        The weight of the intra-topic path loss (Eq. 15), which makes word vectors follow the word graph.
    inter_weight : float, default=0.1
        The weight of the inter-topic path loss (Eq. 19), which links a topic to parents that resemble it.
    contrastive_weight : float, default=0.1
        The weight of the contrastive loss (Eq. 20).
    graph_strength : float, default=0.4
        How far a word's vector is moved toward those of the words that it occurs with (b in Eq. 14).
    n_anchors : int, default=1
        The number of anchor words per topic. An anchor word is common in its topic and rare in others. With
        "words", it is the topic's most probable word in the anchor space (Eq. 12).
    max_iter : int or "auto", default="auto"
        The largest number of passes over the data when the network is trained. "auto" allows 8 to 72 gradient
        steps, with fewer for a larger model, or 500 with "words".
    tol : float, default=0.01
        Training stops when twelve steps improve the log-likelihood per token of held-out training rows by
        less than this. With "words" it is 96 steps, and the clustering loss counts too. With 0, it runs for
        `max_iter` passes and holds out no rows.
    batch_size : int or "auto", default="auto"
        The number of documents per step, in all processes together. "auto" is 512, or fewer if documents are
        long.
    learning_rate : float, default=0.007
        Adam's learning rate for the encoder. The other learning rates are fixed multiples of it.
    checkpoint : str or path, optional
        A file in which `fit` saves its progress. If the file exists, `fit` resumes from it. It is removed
        when the fit is complete.
    distributed : bool, default=False
        Whether the processes of `torch.distributed` fit one model together, each with its own rows.
    device : str, default="auto"
        "cpu", "cuda", "cuda:N", or "auto", which uses CUDA if it is available. If that device is not
        available after the fit, the model uses the CPU.
    n_jobs : int, optional
        The largest number of threads. The default is the number that torch uses. In a joblib worker, that is
        the worker's part of the cores.
    random_state : int, RandomState or None, default=None
        With an int, the fit is exactly repeatable on the CPU, given the same number of threads.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    n_topics_ : tuple of int
        The number of topics per level, roots first.
    components_ : ndarray of shape (n_topics, n_words)
        The word distribution of each topic of `level`.
    anchors_ : list of ndarray of shape (n_topics, n_anchors)
        The column numbers of each topic's anchor words, as one array per level.
    hierarchy_ : list of ndarray of shape (n_children, n_parents)
        The tree's edges (Pi in the paper). Each row has a 1 in the column of that topic's parent. The weights
        of level l are those of level l + 1 times `hierarchy_[l]`. With "words", Pi is learned: a row sums
        to 1, and is largest at the parent.
    word_vectors_ : ndarray of shape (n_words, n_dimensions)
        The learned vector of each word. With "words", it is in the anchor space.
    topic_vectors_ : list of ndarray of shape (n_topics, n_dimensions)
        The topics' vectors in the same space, as one array per level.
    codebook_ : dict or None
        What a fit with `labels` found. "covers_corpus" says whether the coded rows cover the corpus, or the
        rest got topics of its own. "precision" and "recall" give each code's cross-validated figures among
        the coded rows, and "n_coded" its number of those.
    edits_ : list of dict
        The edits that `hitopic.edit` has made since the fit, with the old and new ids.
    loss_curve_ : list of float
        The loss at each training step: the negative evidence lower bound (ELBO) per token, summed over the
        levels. It is relative to a model that knows only the corpus's word frequencies (with "words", their
        square roots).
    n_iter_ : int
        The number of passes over the data, including an incomplete last one.
    n_features_in_ : int
        The number of words.
    feature_names_in_ : ndarray of str
        The column names, if `X` had them.

    Examples
    --------
    >>> from hitopic import APHTM
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> model = APHTM(n_topics=2, random_state=0).fit(X)
    >>> model.transform(X).shape
    (20, 2)
    >>> APHTM((2, 4), learn_from="words", max_iter=20, random_state=0).fit(X).hierarchy_[0].shape
    (4, 2)
    """

    _kind = "APHTM"
    _state: State
    # Under metadata routing, TopicPipeline's vocabulary reaches `fit` without being asked for.
    __metadata_request__fit: ClassVar = {"feature_names": True}

    def __init__(
        self,
        n_topics: int | Sequence[int] | str = (8, 32, 128),
        *,
        learn_from: str = "documents",
        level: int = -1,
        seed_words: Any = None,
        seed_level: int = 0,
        word_vectors: Any = None,
        cluster_weight: float = 0.05,
        intra_weight: float = 10.0,
        inter_weight: float = 0.1,
        contrastive_weight: float = 0.1,
        graph_strength: float = GRAPH_STRENGTH,
        n_anchors: int = 1,
        max_iter: int | str = "auto",
        tol: float = 0.01,
        batch_size: int | str = "auto",
        learning_rate: float = 0.007,
        checkpoint: Any = None,
        distributed: bool = False,
        device: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_topics = n_topics
        self.learn_from = learn_from
        self.level = level
        self.seed_words = seed_words
        self.seed_level = seed_level
        self.word_vectors = word_vectors
        self.cluster_weight = cluster_weight
        self.intra_weight = intra_weight
        self.inter_weight = inter_weight
        self.contrastive_weight = contrastive_weight
        self.graph_strength = graph_strength
        self.n_anchors = n_anchors
        self.max_iter = max_iter
        self.tol = tol
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.checkpoint = checkpoint
        self.distributed = distributed
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any = None, *, feature_names: Any = None, embeddings: Any = None, labels: Any = None
    ) -> Self:
        """Learn the tree.

        Parameters
        ----------
        X : array-like or sparse of shape (n_documents, n_words)
            Counts, or other nonnegative weights such as TF-IDF. A CSR matrix may be memory-mapped.
        y : None
            Ignored. To pass your own categories, use `labels`.
        feature_names : sequence of str or fitted vectorizer, optional
            The vocabulary, which the model then keeps.
        embeddings : array-like of shape (n_documents, n_dimensions), optional
            One vector per document, from any encoder. They improve the tree, and the model can still assign
            new documents from their words alone. In a Pipeline, pass `aphtm__embeddings`.
        labels : array-like of shape (n_documents,), or a table of such columns, optional
            A code (your own category) for some rows, and None, NaN or "" for the others; an empty list says
            that no code applies. Each code becomes a named topic of `seed_level`. If the coded rows cover the
            corpus, as a random sample does, `"auto"` gives every row a code. Otherwise the other topics of
            that level take the rest; see `codebook_`. A table gives several levels of codes, with the
            broadest first. In a Pipeline, pass `aphtm__labels`. For several codes to a text, use `ByPassage`.
        """
        return self._fit(X, feature_names, embeddings, labels)

    def _fit(
        self, X: Any, feature_names: Any, embeddings: Any, labels: Any, wording: Wording | None = None
    ) -> Self:
        processes = ProcessGroup(self.distributed)
        with self._rollback_on_failure(X), progress_bar(bool(self.verbose) and not processes.rank) as bar:
            with processes.together():
                settings, device = read_settings(self), resolve_device(self.device)
                check_method(self, settings, embeddings=embeddings, labels=labels)
                given = X
                X, embeddings = check_training(self, X, embeddings, may_be_empty=processes.size > 1)
                codes = [] if isinstance(labels, PassageLabels) else label_columns(labels, X.shape[0], given)
                sizes = settings.n_topics or largest_shape()
                check_size(X.shape[1], settings.n_topics or largest_shape(X.shape[0] * processes.size))
                columns = getattr(self, "feature_names_in_", None)
                names = columns if feature_names is None else feature_names
                vocabulary = None if names is None else read_vocabulary(names, X.shape[1], columns, X)
                pretrained = pretrained_vectors(self.word_vectors, vocabulary, X.shape[1])
                seed = int(check_random_state(self.random_state).randint(2**31))
                seed_level = check_level(self.seed_level, len(sizes), "seed_level")
            _agree(X, embeddings, settings, processes)
            boilerplate = Boilerplate.learn(X, processes)
            corpus = Corpus(
                stripped(X, boilerplate), processes, processes.gather(seed)[0], embeddings, wording
            )
            corpus.check_supports(settings.n_topics[-1] if settings.n_topics else 1)
            with processes.together():
                groups = seed_columns(self.seed_words, vocabulary, corpus.word_counts, sizes[seed_level])
            processes.agree(
                seed_words=(seed_level, {name: group.tolist() for name, group in groups.items()}),
                word_vectors=None if pretrained is None else pretrained.shape,
                checkpoint=self.checkpoint is not None,
                vocabulary=vocabulary and fingerprint(vocabulary),
            )
            guide = read_guide(codes, groups, seed_level, settings.n_topics, corpus, labels)
            identity = [
                asdict(settings),
                guide,
                pretrained,
                embeddings,
                is_integer(self.random_state) and seed,
            ]
            checkpoint = Checkpoint(self.checkpoint, processes, lambda: [*identity, corpus.digest()])
            with limit_threads(self.n_jobs):
                course = Course(checkpoint, bar, corpus.seed)
                if settings.learn_from == "words":
                    state = fit_words(corpus, settings, pretrained, vocabulary, device, course)
                else:
                    state = fitting.fit(corpus, settings, guide, pretrained, vocabulary, device, course)
            # Only now is the depth known, if the data chose it.
            check_level(self.level, state.hierarchy.n_levels)
            self._keep(replace(state, boilerplate=boilerplate))
        return self

    def partial_fit(
        self, X: Any, y: Any = None, *, feature_names: Any = None, embeddings: Any = None
    ) -> Self:
        """Learn from one more batch of documents, keeping the tree's structure, ids and edits.

        On an unfitted model this is `fit`, which decides the topics, so make the first batch large and
        varied. Each later call makes one pass over its batch, but leaves out rows on themes that the tree
        lacks, with a warning. The arguments are those of `fit`.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, feature_names=feature_names, embeddings=embeddings)
        processes, state = ProcessGroup(self.distributed), self._fitted()
        with processes.together():
            settings, device = read_settings(self), resolve_device(self.device)
            X, embeddings = check_new(self, X, embeddings, may_be_empty=processes.size > 1)
            if settings.n_topics not in (None, fitted := state.hierarchy.n_topics):
                raise ValueError(
                    f"n_topics={self.n_topics!r}, but the model has {fitted}. Call fit to start anew."
                )
            if feature_names is not None:
                vocabulary = fitted_topics(self).word_list(feature_names)
                if fitted_topics(self).vocabulary not in (None, vocabulary):
                    raise ValueError(
                        "feature_names differs from the vocabulary that the model was fitted with."
                    )
                state = replace(state, vocabulary=vocabulary[: len(state.word_counts)])
        _agree(X, embeddings, settings, processes)
        samples, curation = self._read(X, embeddings), self._curated
        assignment = self._assign(samples, fit=True)
        rows = rows_to_learn(samples.words, assignment, processes)
        with limit_threads(self.n_jobs):
            state = streaming.learn(state, samples, rows, assignment, settings, processes, device)
        self._keep(state, curation.curation if curation else None)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, feature_names: Any = None, embeddings: Any = None, labels: Any = None
    ) -> Any:
        """Learn the tree, and return `transform` of the same documents. The arguments are those of `fit`."""
        self.fit(X, feature_names=feature_names, embeddings=embeddings, labels=labels)
        return self._weights(X, embeddings, [self._level()])[0]

    def transform(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return each document's distribution over the topics of `level`.

        Parameters
        ----------
        X : array-like or sparse of shape (n_documents, n_words)
            Counts. They are read in blocks; a CSR matrix may be memory-mapped.
        embeddings : array-like of shape (n_documents, n_dimensions), optional
            The documents' embeddings, if the model was fitted with embeddings. Without them, only the words
            are used.

        Returns
        -------
        ndarray of shape (n_documents, n_topics)
            Rows sum to 1. It is float32 for float32 input, and otherwise float64.
        """
        return self._weights(X, embeddings, [self._level()])[0]

    def transform_levels(self, X: Any, *, embeddings: Any = None) -> list[np.ndarray]:
        """Return what `transform` gives at every level, roots first."""
        return self._weights(X, embeddings, range(len(self.n_topics_)))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the word distribution that the model predicts from each row of topic weights in `X`."""
        weights = self._check_weights(X)
        return weights @ self.components_.astype(weights.dtype, copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well the model predicts the words of `X`; higher is better.

        Each document's distinct words are split in two, and each half is predicted from the other. The score
        is the log-likelihood per token, minus that of the corpus's word frequencies alone. So unlike the raw
        likelihood, it does not reward a small vocabulary.
        """
        return self._completion(X)[0]

    def perplexity(self, X: Any) -> float:
        """Return the perplexity of the predictions that `score` makes; lower is better."""
        return math.exp(-sum(self._completion(X)))

    @property
    def anchors_(self) -> list[np.ndarray]:
        topics = fitted_topics(self)
        return [
            np.array([topics.anchor_columns(level, index) for index in range(size)])
            for level, size in enumerate(self.n_topics_)
        ]

    @property
    def hierarchy_(self) -> list[np.ndarray]:
        network = self._fitted().network()
        matrices = [network.hierarchy(level).numpy() for level in range(network.leaf_level)]
        return edited.hierarchy_matrices(self._curated, matrices) if self._curated else matrices

    @property
    def word_vectors_(self) -> np.ndarray:
        vectors = self._fitted().tensors.word_vectors.astype(np.float32)
        # The words that `grow` added have none.
        return np.pad(vectors, ((0, self.n_features_in_ - len(vectors)), (0, 0)))

    @property
    def topic_vectors_(self) -> list[np.ndarray]:
        network = self._fitted().network(dtype=torch.float32)
        vectors = [network.topics(level).numpy() for level in range(network.n_levels)]
        return edited.topic_vectors(self._curated, vectors, self.word_vectors_) if self._curated else vectors

    @property
    def codebook_(self) -> dict[str, Any] | None:
        coding = fitted_topics(self).coding
        return None if coding is None else coding.summary()

    @property
    def loss_curve_(self) -> list[float]:
        return self._fitted().losses

    @property
    def n_iter_(self) -> int:
        return self._fitted().n_passes

    def _fitted(self) -> State:
        fitted_topics(self)
        return self._state

    def _samples(self, X: Any, embeddings: Any) -> Samples:
        self._fitted()
        job, inputs = ("check", getattr(X, "shape", None)), (self._state, X, embeddings)
        return memo.once(job, inputs, lambda: self._read(*check_new(self, X, embeddings)))

    def _read(self, X: Any, embeddings: Any) -> Samples:
        leaves = self._state.leaves
        words = stripped(leaves.without_queries(X), self._state.boilerplate)
        return Samples(words, embeddings, matched=leaves.matched(X))

    def _reader(self, samples: Samples, filer: Filer) -> Encoder:
        return self._state.encoder(filer)

    def _weights(self, X: Any, embeddings: Any, levels: Sequence[int]) -> list[np.ndarray]:
        """Return the weights at `levels`. Apart from the result, memory does not grow with the rows."""
        samples = self._samples(X, embeddings)
        dtype = np.float32 if samples.words.dtype == np.float32 else np.float64
        results = [np.empty((samples.words.shape[0], self.n_topics_[level]), dtype) for level in levels]
        with limit_threads(self.n_jobs), torch.inference_mode():
            reading = self._reading(samples)
            for rows, block in reading.filer.blocks():
                weights = reading.weights(rows, block)
                for result, level in zip(results, levels, strict=True):
                    result[rows] = weights[level]
        return results

    def _completion(self, X: Any) -> tuple[float, float]:
        level, samples, topics = self._level(), self._samples(X, None), fitted_topics(self)
        is_renamed = self._curated and self._curated.curation.only_renames
        baseline = self._state.baseline(self._state if is_renamed else topics, level)
        with limit_threads(self.n_jobs):
            weigh = self._reading(samples, torch.float64).weights
            return completion(
                topics.components(level), baseline, lambda *part: weigh(*part)[level], samples.words
            )


def _agree(X: Any, embeddings: Any, settings: fitting.Settings, processes: ProcessGroup) -> None:
    width = None if embeddings is None else embeddings.shape[1]
    processes.agree(
        **{"the number of words": X.shape[1], "the width of embeddings": width}, **asdict(settings)
    )
