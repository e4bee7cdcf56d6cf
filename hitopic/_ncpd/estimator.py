"""The NeuralNCPD estimator."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from tensorly.cp_tensor import CPTensor
from tqdm.auto import tqdm

from hitopic import _validation as checks
from hitopic._base import TopicModel
from hitopic._compute.arrays import divide
from hitopic._compute.distributed import Team
from hitopic._compute.fibres import Fibres, read_tensor
from hitopic._compute.runtime import limit_threads, resolve_device, thread_budget
from hitopic._compute.weighting import inverse_document_frequency, is_count_matrix, tfidf
from hitopic._ncpd.cp import fit_cp, n_stages
from hitopic._ncpd.hierarchy import fit_hierarchy
from hitopic._ncpd.levels import TopicLevels, read_levels
from hitopic._ncpd.modes import check_labels, check_shape, labeled_profiles, read_modes
from hitopic._ncpd.projection import held_out_error, project, shrinkage, squared_error
from hitopic._ncpd.unfolding import Unfolding
from hitopic.tensor import LabeledTensor

# Backpropagation steps under max_iter="auto"; `tol` usually ends them sooner.
_AUTO_STEPS = 200
# Merging the leaves and projecting a slice both take time as the cube of the rank.
_MAX_RANK = 512
# The most entries in the factors of a fit, and in the result of `inverse_transform`: 4 GB of float64.
_MAX_ENTRIES = 500_000_000
# A held-out error below this share of the data's squared norm is rounding.
_EXACT = 1e-12


class NeuralNCPD(TopicModel):
    """A tree of topics over all modes of a nonnegative tensor, such as author x time x word.

    The leaves are a nonnegative CP decomposition. The levels above are trained by backpropagation
    through nonnegative least squares, after Vendrow, Haddock and Needell's Neural NCPD. Samples lie
    along mode 0 and words along the last mode; a matrix is a tensor of order 2.

    Parameters
    ----------
    n_topics : int or sequence of int, default=(2, 4, 8)
        Topics a level, in rising or falling order; at most 512.
    level : int, default=-1
        The level that `transform`, `inverse_transform`, `score` and `components_` describe.
        0 is the coarsest.
    hierarchy : {"tree", "per_mode"}, default="tree"
        "tree" ties all modes to one tree. "per_mode" is the poster's model, with a hierarchy for
        each mode; its topic tree follows the word mode.
    linkage : {"reconstruction", "ward"}, default="reconstruction"
        Leaves are grouped by the error of merging them, or by the likeness of their profiles.
    weighting : {"auto", "tfidf", None}, default="auto"
        "auto" applies TF-IDF to a matrix of whole numbers, and to nothing else.
    missing : {"error", "impute"}, default="error"
        With "impute", NaN in a dense array marks an entry that the fit ignores.
    n_init : int, default=6
        Starts of the base decomposition.
    max_iter : int or "auto", default="auto"
        The most backpropagation steps; "auto" is 200.
    tol : float, default=1e-4
        The base stops when a sweep lowers its error by less than this share, and backpropagation
        when a step lowers its loss by less than the square of this.
    device : str or torch.device, default="auto"
        "auto" is CUDA if present, else the CPU.
    distributed : bool, default=False
        Fit across a `torch.distributed` group. Each process passes its own slices along mode 0.
    n_jobs : int, optional
        Starts that run at once, and the most threads in all. By default the starts run in turn on
        all of torch's threads.
    random_state : int or RandomState, optional
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_topics, n_words)
        The word distribution of each topic of `level`.
    cp_tensors_ : list of tensorly.cp_tensor.CPTensor
        Each level's approximation of the weighted `X`. Factor columns sum to 1.
    reconstruction_errors_ : ndarray of shape (n_levels,)
        Their relative Frobenius errors, on the observed entries.
    weighting_ : {"tfidf", None}
        The weighting that was applied.
    loss_curve_ : list of float
        The loss of the coarse levels after each backpropagation step; 0 for a single level.
    n_iter_ : int
        The number of those steps.
    n_features_in_ : int
        The length of the last mode.
    feature_names_in_ : ndarray of str
        The columns of `X`, if it was a DataFrame.
    """

    # Lets TopicPipeline pass the vocabulary when metadata routing is on.
    __metadata_request__fit: ClassVar = {"feature_names": True}

    def __init__(
        self,
        n_topics: int | Sequence[int] = (2, 4, 8),
        *,
        level: int = -1,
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

    def fit(self, X: Any, y: Any = None, *, feature_names: Any = None) -> NeuralNCPD:
        """Learn the tree.

        Parameters
        ----------
        X : array-like, sparse or LabeledTensor of shape (n_samples, ..., n_words)
            NumPy, torch, SciPy or pydata/sparse; nonnegative.
        y : ignored
        feature_names : sequence of str or fitted vectorizer, optional
            The vocabulary, for `get_topic_tree`.

        Returns
        -------
        self
        """
        team = Team(self.distributed)
        with self._fitting():
            with team.together():
                sizes, device = self._check_parameters(), resolve_device(self.device)
                seed = int(check_random_state(self.random_state).randint(2**31 - 1))
                data = self._read(X, reset=True, min_samples=int(team.size == 1))
                self._learn_labels(X, data.shape, feature_names)
            self._agree(team, sizes, data.shape)
            with limit_threads(self.n_jobs):
                data = self._learn_weighting(data, team)
                self._learn_topics(data, sizes, device, team, team.gather(seed)[0])
            n_dead = int(np.sum(self._sizes[-1] == 0))
            if n_dead:
                warnings.warn(
                    f"{n_dead} of the {sizes[-1]} finest topics are dead components and stay empty: "
                    "X has no use for that many. Lower n_topics.",
                    stacklevel=2,
                )
        return self

    def transform_levels(self, X: Any) -> list[np.ndarray]:
        """Project new slices onto every level.

        Parameters
        ----------
        X : array-like, sparse or LabeledTensor
            Like the training data in every mode but the first.

        Returns
        -------
        list of ndarray of shape (n_samples, n_topics), coarsest level first
            The mass that each topic has in each weighted slice.
        """
        data, device = self._read_new(X), resolve_device(self.device, fall_back=True)
        with limit_threads(self.n_jobs):
            levels = [leaves := project(data, self._live_profiles(-1), device)]
            for level in reversed(range(len(self._parents))):
                shared = self._leaf_shares
                levels.append(
                    leaves @ shared[level] if shared else project(data, self._live_profiles(level), device)
                )
        dtypes = getattr(X, "dtypes", [getattr(X, "dtype", None)])
        single = all(str(dtype).lower().endswith("float32") for dtype in dtypes)
        return [weights.astype(np.float32) if single else weights for weights in reversed(levels)]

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
        *middle, words = (profile.astype(weights.dtype) for profile in self._profiles[self._level()][1:])
        shape = (len(weights), *(profile.shape[1] for profile in (*middle, words)))
        if math.prod(shape) > _MAX_ENTRIES:
            raise ValueError(
                f"The result would be a dense array of shape {shape}, and the limit is {_MAX_ENTRIES:,} "
                "entries. Pass fewer rows, or use cp_tensors_."
            )
        for profile in middle:
            weights = weights[..., None, :] * profile.T
        return weights @ words

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well `level` predicts words that a slice was not projected on; higher is better.

        Each quarter of the words is predicted from the other three. The score is the Gaussian
        log-likelihood that this gains, a fibre, over one topic made of the training frequencies.

        Parameters
        ----------
        X : array-like, sparse or LabeledTensor
            Like the training data in every mode but the first.
        y : ignored

        Returns
        -------
        float
        """
        data, device = self._read_new(X), resolve_device(self.device, fall_back=True)
        if not data.entries.any():
            return 0.0
        data = data.with_entries(data.entries / data.entries.max())
        plain = [marginal[None] for marginal in (*self._marginals, self._frequency)]
        level = self._level()
        ridge = shrinkage(self._sizes[level], self._profiles[level], self.reconstruction_errors_[level])
        with limit_threads(self.n_jobs):
            errors = [
                held_out_error(data, plain, np.zeros(1), device),
                held_out_error(data, self._live_profiles(level), ridge, device),
            ]
        before, after = np.maximum(errors, _EXACT * (data.entries @ data.entries))
        return self.n_features_in_ / 2 * math.log(before / after)

    @property
    def cp_tensors_(self) -> list[CPTensor]:
        check_is_fitted(self)
        topics = [{"mass": m, "profiles": p} for m, p in zip(self._masses, self._profiles, strict=True)]
        models = self._approximations + topics[len(self._approximations) :]
        return [CPTensor((m["mass"].copy(), [p.T.copy() for p in m["profiles"]])) for m in models]

    def _check_parameters(self) -> tuple[int, ...]:
        """Return the number of topics a level."""
        sizes = checks.check_n_topics(self.n_topics)
        if sizes[-1] > _MAX_RANK:
            raise ValueError(f"n_topics allows at most {_MAX_RANK} topics a level; got {self.n_topics!r}.")
        checks.check_level(self.level, len(sizes))
        checks.check_choice("hierarchy", self.hierarchy, ("tree", "per_mode"))
        checks.check_choice("linkage", self.linkage, ("reconstruction", "ward"))
        checks.check_choice("weighting", self.weighting, ("auto", "tfidf", None))
        checks.check_choice("missing", self.missing, ("error", "impute"))
        checks.check_integer("n_init", self.n_init)
        checks.check_max_iter(self.max_iter)
        checks.check_number("tol", self.tol)
        thread_budget(self.n_jobs)
        return sizes

    def _read(self, X: Any, *, reset: bool, min_samples: int = 1) -> Fibres:
        validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)
        if isinstance(X, LabeledTensor):
            return X._fibres
        return read_tensor(X, allow_missing=self.missing == "impute", min_samples=min_samples)

    def _read_new(self, X: Any) -> Fibres:
        """Check slices against the training data, and weight them as it was."""
        check_is_fitted(self)
        data = self._read(X, reset=False)
        check_shape(data.shape, tuple(profile.shape[1] for profile in self._profiles[-1]))
        check_labels(X, self._labels)
        return data if self._idf is None else tfidf(data, self._idf)

    def _learn_labels(self, X: Any, shape: tuple[int, ...], feature_names: Any) -> None:
        self.n_features_in_ = shape[-1]
        self._modes, self._labels = read_modes(X, len(shape))
        words = self._labels[-1] if feature_names is None and self._labels else feature_names
        self._vocabulary = None if words is None else checks.check_vocabulary(words, shape[-1])

    def _agree(self, team: Team, sizes: tuple[int, ...], shape: tuple[int, ...]) -> None:
        """Check that the slices of all processes make one tensor, and join their labels."""
        settings = ("hierarchy", "linkage", "weighting", "n_init", "max_iter", "tol")
        facts = {name: getattr(self, name) for name in settings}
        team.agree(**{"the shape of X after mode 0": shape[1:]}, n_topics=sizes, **facts)
        words = self._vocabulary or list(getattr(self, "feature_names_in_", ()))
        labels = team.gather((self._modes, self._labels and self._labels[1:], words))
        if any(theirs != labels[0] for theirs in labels):
            raise ValueError("The processes disagree about the words, or the labels of X after mode 0.")
        if self._labels:
            self._labels[0] = [label for share in team.gather(self._labels[0]) for label in share]
        lengths = (sum(team.gather(shape[0])), *shape[1:])
        if sum(lengths) * sizes[-1] > _MAX_ENTRIES:
            raise ValueError(
                f"{sizes[-1]} topics over modes of lengths {lengths} pass the limit of {_MAX_ENTRIES:,} "
                "entries in the factors. Lower n_topics, or drop unused positions from X."
            )

    def _learn_weighting(self, data: Fibres, team: Team) -> Fibres:
        counts = self.weighting == "auto" and all(team.gather(is_count_matrix(data)))
        self.weighting_ = "tfidf" if counts or self.weighting == "tfidf" else None
        self._idf = inverse_document_frequency(data, team) if self.weighting_ else None
        return data if self._idf is None else tfidf(data, self._idf)

    def _learn_topics(
        self, data: Fibres, sizes: tuple[int, ...], device: torch.device, team: Team, seed: int
    ) -> None:
        scale = max(team.gather(float(data.entries.max(initial=0))))
        if scale == 0:
            raise ValueError("X is all zero, so there is nothing to learn topics from.")
        data = data.with_entries(data.entries / scale)
        unfolding = Unfolding(data, device, team)
        steps = checks.check_max_iter(self.max_iter)
        shown = bool(self.verbose) and team.rank == 0
        with tqdm(total=n_stages(self.n_init) + 1, desc="NeuralNCPD", disable=not shown) as bar:
            base = fit_cp(
                unfolding,
                sizes[-1],
                n_init=self.n_init,
                tol=self.tol,
                seed=seed,
                n_jobs=self.n_jobs,
                progress=bar.update,
            )
            hierarchy = fit_hierarchy(
                base,
                sizes[:-1],
                hierarchy=self.hierarchy,
                linkage=self.linkage,
                max_iter=_AUTO_STEPS if steps is None else steps,
                tol=self.tol,
            )
            bar.update()
        # Machines can round differently, so all keep the levels of process 0.
        levels, self.loss_curve_ = team.gather((read_levels(hierarchy[0], sizes), hierarchy[1]))[0]
        self.n_iter_ = len(self.loss_curve_)
        mine = slice(unfolding.offset, unfolding.offset + data.shape[0])
        errors = [
            squared_error(data, model.profiles[0].T[mine] * model.mass, model.profiles[1:])
            for model in levels.approximations + levels.topics[len(levels.approximations) :]
        ]
        self.reconstruction_errors_ = np.sqrt(_total(team, errors).clip(0) / unfolding.squared_norm)
        marginals = [_total(team, marginal) for marginal in data.marginals()[1:]]
        *self._marginals, self._frequency = (marginal / marginal.sum() for marginal in marginals)
        self._keep(levels, scale)

    def _keep(self, levels: TopicLevels, scale: float) -> None:
        """Store the levels as plain arrays, in the units of the weighted data."""
        self._masses = [topics.mass * scale for topics in levels.topics]
        self._profiles = [topics.profiles for topics in levels.topics]
        self._parents = levels.parents
        # Only the coarse levels of hierarchy="per_mode" have these two.
        self._leaf_shares = levels.shares
        self._approximations: list[dict[str, Any]] = [
            {"mass": model.mass * scale, "profiles": model.profiles} for model in levels.approximations
        ]
        self._sizes = [divide(topics.mass, topics.mass.sum()) for topics in levels.topics]

    def _live_profiles(self, level: int) -> list[np.ndarray]:
        """Return the profiles of every mode but the first, with zeros for the dead topics."""
        return [profile * (self._sizes[level] > 0)[:, None] for profile in self._profiles[level][1:]]

    def _components(self, level: int) -> np.ndarray:
        return self._profiles[level][-1].copy()

    def _details(self, level: int, index: int, vocabulary: Sequence[str]) -> dict[str, Any]:
        rows = [profile[index] for profile in self._profiles[level]]
        return {"profiles": labeled_profiles(self._modes, self._labels, rows)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags


def _total(team: Team, values: Any) -> np.ndarray:
    return team.sum(torch.as_tensor(np.asarray(values))).numpy()
