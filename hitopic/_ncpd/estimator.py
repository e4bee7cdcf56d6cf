"""The NeuralNCPD estimator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data
from tensorly.cp_tensor import CPTensor
from tqdm.auto import tqdm

from hitopic._clusters.samples import Reader, Samples
from hitopic._clusters.scorer import Filer
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.runtime import limit_threads, resolve_device
from hitopic._model.assignment import Assignment
from hitopic._model.base import TopicModel, fitted_topics
from hitopic._ncpd import fitting
from hitopic._ncpd.arguments import read_settings
from hitopic._ncpd.edited import edited_state, known_errors
from hitopic._ncpd.inference import held_out_gain
from hitopic._ncpd.missing import warn_of_unobserved_positions
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.new_data import Cells
from hitopic._ncpd.search import Search, n_stages
from hitopic._ncpd.state import State
from hitopic._ncpd.subjects import fitting as subjects
from hitopic._ncpd.subjects.reading import Documents
from hitopic._ncpd.subjects.state import DocumentState
from hitopic._ncpd.training_data import read_training_data
from hitopic._ncpd.units import widened_idf
from hitopic._validation import check_level, warn
from hitopic.tensor import LabeledTensor, _fibres_of


class NeuralNCPD(TopicModel):
    """A tree of topics over all modes of a nonnegative tensor, such as author x time x word.

    The leaves are a nonnegative CP decomposition. The levels above are trained by backpropagation
    through nonnegative least squares, after Vendrow, Haddock and Needell's Neural NCPD. Samples lie
    along mode 0 and words along the last mode; a matrix is a tensor of order 2.

    Parameters
    ----------
    n_topics : int, sequence of int or "auto", default=(2, 4, 8)
        Number of topics per level, in rising or falling order; at most 512. With "auto" the data
        choose them: for cells, up to 48 leaves and three levels, by the error on held-out cells.
    level : int, default=-1
        The level that `transform`, `inverse_transform`, `score` and `components_` describe.
        0 is the coarsest.
    learn_from : {"cells", "documents"}, default="cells"
        "cells" decomposes the tensor. It sees only the sum of each cell, so on text its topics are often
        simply authors. With "documents", the topics are subjects. They are clusters of the documents that
        `LabeledTensor.from_documents` pooled, found as APHTM finds them, and the other modes say who wrote
        about them and when. Such a model also reads a document-term matrix and takes `embeddings`.
    loss : {"squared", "poisson"}, default="squared"
        "poisson" is the likelihood of counts, which it takes unweighted.
    hierarchy : {"tree", "per_mode"}, default="tree"
        "tree" ties all modes to one tree. "per_mode" is the poster's model, with a hierarchy for
        each mode; its topic tree follows the word mode, and it needs "cells" and "squared".
    linkage : {"reconstruction", "ward"}, default="reconstruction"
        Leaves are grouped by the error of merging them, or by the similarity of their profiles. With
        "documents", "reconstruction" keeps the groups that the clustering found.
    weighting : {"auto", "tfidf", None}, default="auto"
        Under the squared loss, "auto" applies TF-IDF to a matrix or documents of whole numbers.
    missing : {"error", "impute"}, default="error"
        With "impute", NaN in a dense array marks an entry that the fit ignores.
    n_init : int, default=6
        The number of starts of the decomposition of cells.
    max_iter : int or "auto", default="auto"
        The most backpropagation steps; "auto" is 200. With "documents" or "poisson" there are none, since
        a parent is the sum of its children.
    tol : float, default=1e-4
        The decomposition of cells stops when a sweep lowers its error by less than this share.
        Backpropagation stops when a step lowers its loss by less than the square of this.
    device : str or torch.device, default="auto"
        "auto" is CUDA if it is present and works, else the CPU.
    distributed : bool, default=False
        Fit across a `torch.distributed` group. Each process passes its own slices along mode 0.
    n_jobs : int, optional
        The number of starts that run at once, and the largest number of threads. By default the
        starts run one after another, on all of torch's threads.
    random_state : int or RandomState, optional
        On the CPU, one seed gives one model, bit for bit. On a GPU, sums round differently each time.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    n_topics_ : tuple of int
        The number of topics per level, coarsest first.
    components_ : ndarray of shape (n_topics, n_words)
        The word distribution of each topic of `level`.
    cp_tensors_ : list of tensorly.cp_tensor.CPTensor
        Each level's approximation of the weighted `X`. Factor columns sum to 1. The arrays are those
        of tensorly's current backend.
    reconstruction_errors_ : ndarray of shape (n_levels,)
        Their relative Frobenius errors, on the observed entries; NaN for a level that an edit changed.
    weighting_ : {"tfidf", None}
        The weighting that was applied.
    edits_ : list of dict
        What `hitopic.edit` has done since the fit, with the old and new ids.
    loss_curve_ : list of float
        The loss of the coarse levels after each backpropagation step; 0 for a single level.
    n_iter_ : int
        The number of those steps.
    n_features_in_ : int
        The length of the last mode.
    feature_names_in_ : ndarray of str
        The columns of `X`, if it was a DataFrame.

    Examples
    --------
    >>> import numpy as np
    >>> from hitopic import NeuralNCPD
    >>> X = np.random.default_rng(0).random((5, 4, 30))  # authors x months x words
    >>> model = NeuralNCPD(n_topics=(2, 3), random_state=0).fit(X)
    >>> [weights.shape for weights in model.transform_levels(X)]
    [(5, 2), (5, 3)]
    """

    _kind = "NeuralNCPD"
    _state: State
    # Lets TopicPipeline pass the vocabulary when metadata routing is on.
    __metadata_request__fit: ClassVar = {"feature_names": True}

    def __init__(
        self,
        n_topics: int | Sequence[int] | str = (2, 4, 8),
        *,
        level: int = -1,
        learn_from: str = "cells",
        loss: str = "squared",
        hierarchy: str = "tree",
        linkage: str = "reconstruction",
        weighting: str | None = "auto",
        missing: str = "error",
        n_init: int = 6,
        max_iter: int | str = "auto",
        tol: float = 1e-4,
        device: str | torch.device = "auto",
        distributed: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_topics = n_topics
        self.level = level
        self.learn_from = learn_from
        self.loss = loss
        self.hierarchy = hierarchy
        self.linkage = linkage
        self.weighting = weighting
        self.missing = missing
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.device = device
        self.distributed = distributed
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, feature_names: Any = None, embeddings: Any = None) -> NeuralNCPD:
        """Learn the tree.

        Parameters
        ----------
        X : array-like, sparse or LabeledTensor of shape (n_samples, ..., n_words)
            A nonnegative array of NumPy, torch, SciPy, pyttb or pydata/sparse.
        y : ignored
        feature_names : sequence of str or fitted vectorizer, optional
            The vocabulary, for `get_topic_tree`.
        embeddings : array-like of shape (n_documents, n_dimensions), optional
            With `learn_from="documents"`, one vector for each document, from any encoder. For a tensor,
            the documents are the rows that `from_documents` took. They shape the tree, which can then also
            assign documents by their words alone. In a Pipeline, pass `neuralncpd__embeddings`.

        Returns
        -------
        self
        """
        processes = ProcessGroup(self.distributed)
        with self._rollback_on_failure(X):
            with processes.together():
                settings, device = read_settings(self), resolve_device(self.device)
                seed = int(check_random_state(self.random_state).randint(2**31 - 1))
                data = self._read(X, reset=True, min_samples=int(processes.size == 1))
            self.n_features_in_, columns = data.shape[-1], getattr(self, "feature_names_in_", None)
            training = read_training_data(
                X,
                data,
                settings,
                processes,
                columns=columns,
                feature_names=feature_names,
                embeddings=embeddings,
            )
            seed = processes.gather(seed)[0]
            quiet = not self.verbose or processes.rank > 0
            fit = subjects.fit if self.learn_from == "documents" else fitting.fit
            n_reports = subjects.N_STAGES if fit is subjects.fit else n_stages(settings.n_init) + 1
            with limit_threads(self.n_jobs), tqdm(total=n_reports, desc="NeuralNCPD", disable=quiet) as bar:
                search = Search(settings.n_init, settings.tol, seed, self.n_jobs, bar.update)
                state = fit(training, settings, search, device)
            check_level(self.level, state.hierarchy.n_levels)
            self._keep(state)
            warn_of_unobserved_positions(data, processes)
            if n_dead := int(np.sum(state.levels[-1].mass == 0)):
                warn(
                    f"{n_dead} of the {self.n_topics_[-1]} finest topics are dead components and stay "
                    "empty: X has no use for that many. Lower n_topics."
                )
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, feature_names: Any = None, embeddings: Any = None
    ) -> Any:
        """Learn the tree, and return `transform` of the same data. The arguments are those of `fit`."""
        self.fit(X, feature_names=feature_names, embeddings=embeddings)
        return self.transform_levels(X, embeddings=embeddings)[self._level()]

    def transform(self, X: Any, *, mode: int | str = 0, embeddings: Any = None) -> np.ndarray:
        """Project new slices onto the topics of `level`, with no refit.

        Parameters
        ----------
        X : array-like, sparse or LabeledTensor
            Like the training data in every mode but `mode`. If that was a TF-IDF `LabeledTensor`, counts
            and tensors of another IDF are weighted as it was. A model that learned from documents takes
            a document-term matrix, or any tensor from `from_documents` with the same words.
        mode : int or str, default=0
            The number or name of the mode whose slices are projected, such as "month"; any but the last.
            For another than the first, a `LabeledTensor` is matched with the training tensor by its
            labels, and an author whom it lacks counts as silent.
        embeddings : array-like of shape (n_documents, n_dimensions), optional
            The documents' vectors, if the fit had such vectors. Without them, only the words are read.

        Returns
        -------
        ndarray of shape (n_slices, n_topics)
            The mass that each topic has in each weighted slice.
        """
        return self.transform_levels(X, mode=mode, embeddings=embeddings)[self._level()]

    def transform_levels(self, X: Any, *, mode: int | str = 0, embeddings: Any = None) -> list[np.ndarray]:
        """Return what `transform` gives at every level, coarsest first."""
        reader = self._input()
        with limit_threads(self.n_jobs):
            levels = reader.weights(X, embeddings, mode)
        dtypes = getattr(X, "dtypes", [getattr(X, "dtype", None)])
        single = all(str(dtype).lower().endswith("float32") for dtype in dtypes)
        return [weights.astype(np.float32) if single else weights for weights in levels]

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the weighted slices that these weights of the topics of `level` stand for.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_topics)

        Returns
        -------
        ndarray of shape (n_samples, ..., n_words)
            Dense, with at most 500 million entries.
        """
        weights = self._check_weights(X)
        *middle, words = (
            profile.astype(weights.dtype) for profile in self._visible().levels[self._level()].profiles[1:]
        )
        shape = (len(weights), *(profile.shape[1] for profile in (*middle, words)))
        if math.prod(shape) > fitting.MAX_ENTRIES:
            raise ValueError(
                f"The result would be a dense array of shape {shape}, and the limit is "
                f"{fitting.MAX_ENTRIES:,} entries. Pass fewer rows, or use cp_tensors_."
            )
        for profile in middle:
            weights = weights[..., None, :] * profile.T
        return weights @ words

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well `level` predicts words that a slice was not projected on; higher is better.

        Each quarter of the words is predicted from the other three. The score is the Gaussian
        log-likelihood that this gains per fibre over one topic made of the training frequencies; under
        the Poisson loss, the log-likelihood per count. A model that learned from documents scores those.

        Parameters
        ----------
        X : array-like, sparse or LabeledTensor
            Like the training data in every mode but the first.
        y : ignored

        Returns
        -------
        float
        """
        data, device = self._input().scored(X), resolve_device(self.device, fall_back=True)
        with limit_threads(self.n_jobs):
            return held_out_gain(self._visible(), data, self._level(), device)

    @property
    def cp_tensors_(self) -> list[CPTensor]:
        return [model.to_tensorly() for model in self._visible().cp_models()]

    @property
    def reconstruction_errors_(self) -> np.ndarray:
        return known_errors(self._fitted(), self._curated)

    @property
    def weighting_(self) -> str | None:
        return None if self._fitted().idf is None else "tfidf"

    @property
    def loss_curve_(self) -> list[float]:
        return self._fitted().losses

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    def _fitted(self) -> State:
        fitted_topics(self)
        return self._state

    def _input(self) -> Cells | Documents:
        return Documents(self) if isinstance(self._fitted(), DocumentState) else Cells(self)

    def _visible(self) -> State:
        return edited_state(self._fitted(), self._curated)

    def _read(self, X: Any, *, reset: bool, min_samples: int = 1) -> Fibres:
        validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)
        return _fibres_of(X, allow_missing=self.missing == "impute", min_samples=min_samples)

    def _samples(self, X: Any, embeddings: Any) -> Samples:
        return self._input().samples(X, embeddings)

    def _reader(self, samples: Samples, filer: Filer) -> Reader:
        return self._input().reader(samples, filer)

    def _assign(
        self, samples: Samples, *, weights: bool = False, fit: bool = False, rough: bool = False
    ) -> Assignment:
        """`rough` only allows less precision, which this model has no use for."""
        with limit_threads(self.n_jobs):
            return self._input().assign(samples, weights=weights, fit=fit)

    def _documents_in(self, X: Any) -> Any:
        return self._input().documents_in(X)

    def _modes(self) -> Modes:
        return self._state.modes.with_words(self._curated.curation.new_words if self._curated else [])

    def _empty_tensor(self) -> LabeledTensor:
        """Return the training tensor without its slices, for `from_documents(like=model)`."""
        state, modes = self._fitted(), self._modes()
        if modes.labels is None or state.units is None:
            raise ValueError(
                "like is a model that does not know the labels and the weighting of its training data: it "
                "is of format version 1, or was not fitted on one LabeledTensor. Pass the training tensor."
            )
        labels = dict(zip(modes.names, [(), *map(tuple, modes.labels[1:])], strict=True))
        no_slices = _fibres_of(sp.coo_array((0, *state.shape[1:-1], self.n_features_in_)), min_samples=0)
        idf = None if state.units.idf is None else widened_idf(state.units.idf, self.n_features_in_)
        return LabeledTensor._assemble(no_slices, labels, idf)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags
