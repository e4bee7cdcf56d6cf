"""Tables 1 and 2 of the Neural NCPD poster, beside its baselines and tensorly."""

import time
from functools import partial, reduce

import ncpd_baselines as methods
import numpy as np
from common import load_corpora, parser, print_table
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import normalize

from hitopic import NeuralNCPD
from hitopic.metrics._topic_loss import topic_modeling_loss

SYNTHETIC_RANKS, TWEET_RANKS = (7, 4, 2), (8, 4, 2)
OURS = {
    "NeuralNCPD": methods.neural_ncpd,
    "the same, no backpropagation": partial(methods.neural_ncpd, max_iter=0),
    'NeuralNCPD, "per_mode"': partial(methods.neural_ncpd, hierarchy="per_mode"),
    '"per_mode", no backpropagation': partial(methods.neural_ncpd, hierarchy="per_mode", max_iter=0),
}


def each_mode(name, method):
    return {f"{name}-{mode + 1}": partial(method, mode=mode) for mode in methods.ALL_MODES}


TENSOR_BASELINES = {
    "tensorly, flat at each rank": methods.tensorly_flat,
    "Standard HNCPD": methods.standard_hncpd,
    **each_mode("HNTF", methods.hntf),
}
MATRIX_BASELINES = each_mode("Neural NMF", methods.neural_nmf) | each_mode(
    "Standard HNMF", methods.standard_hnmf
)


def errors(layers, X):
    return [float(np.linalg.norm(layer.approximation - X) / np.linalg.norm(X)) for layer in layers]


def true_blocks(topics, modes, blocks, shape):
    """Return the planted block of each topic, matched one to one by cosine."""
    rows = []
    for _, *ranges in blocks:
        inside = [np.isin(np.arange(shape[mode]), range(*ranges[mode])) for mode in modes]
        rows.append(reduce(np.multiply.outer, inside).ravel())
    return linear_sum_assignment(normalize(topics) @ normalize(np.array(rows)).T, maximize=True)[1]


def topic_losses(layers, corpora):
    """Return the topic-modeling loss from 7 to 2, 7 to 4 and 4 to 2 topics."""
    fine, middle, coarse = layers
    shape = fine.approximation.shape
    leaves = true_blocks(fine.topics, fine.modes, corpora.LEAVES, shape)
    middles = true_blocks(middle.topics, middle.modes, corpora.BLOCKS[2:6], shape)
    root_of_middle = dict(zip(corpora.LEAF_TO_MIDDLE, corpora.LEAF_TO_ROOT, strict=True))
    return [
        topic_modeling_loss(fine.topics, coarse.topics, np.take(corpora.LEAF_TO_ROOT, leaves)),
        topic_modeling_loss(fine.topics, middle.topics, np.take(corpora.LEAF_TO_MIDDLE, leaves)),
        topic_modeling_loss(middle.topics, coarse.topics, [root_of_middle[m] for m in middles]),
    ]


def finds_true_tree(X, seed, corpora):
    model = NeuralNCPD(SYNTHETIC_RANKS, random_state=seed).fit(X)
    layer = methods.cp_layer(model.cp_tensors_[-1])
    blocks = true_blocks(layer.topics, layer.modes, corpora.LEAVES, X.shape)
    leaves = model.get_topic_tree().levels[-1]
    middles = {(t.parent.id, corpora.LEAF_TO_MIDDLE[b]) for t, b in zip(leaves, blocks, strict=True)}
    roots = {(t.parent.parent.id, corpora.LEAF_TO_ROOT[b]) for t, b in zip(leaves, blocks, strict=True)}
    return (len(middles), len(roots)) == SYNTHETIC_RANKS[1:]


def compare(X, ranks, baselines, measure, arguments):
    """Return a row of means over the seeds for each method, and the default model's worst."""
    rows = []
    for name, method in (OURS | baselines).items():
        results = []
        for seed in range(arguments.seeds if name in OURS else arguments.baseline_seeds):
            start = time.perf_counter()
            layers = method(X, ranks, seed)
            seconds = time.perf_counter() - start
            results.append([*measure(layers), seconds])
        rows.append([name, *np.mean(results, axis=0)])
        if name == "NeuralNCPD":
            rows.append(["the same, worst seed", *np.max(results, axis=0)])
    return [[*row[:-1], f"{row[-1]:.1f}"] for row in rows]


def table_1(corpora, arguments):
    clean = corpora.synthetic_tensor()

    def measure(layers):
        return topic_losses(layers, corpora) + errors(layers, clean)

    header = ["Method", "Loss 7-2", "7-4", "4-2", "Error at 7", "at 4", "at 2", "Seconds"]
    for noise in corpora.TABLE_1:
        X = corpora.synthetic_tensor(noise)
        rows = compare(X, SYNTHETIC_RANKS, TENSOR_BASELINES | MATRIX_BASELINES, measure, arguments)
        print_table(f"Synthetic tensor, noise {noise}", header, rows)
        found = sum(finds_true_tree(X, seed, corpora) for seed in range(arguments.seeds))
        print(f"\nNeuralNCPD finds the exact true tree on {found} of {arguments.seeds} seeds.")


def table_2(corpora, arguments):
    tensor, (candidates, _, _) = corpora.tweets_tensor()
    X = tensor.toarray()
    rows = compare(X, TWEET_RANKS, TENSOR_BASELINES, partial(errors, X=X), arguments)
    print_table(f"Tweets {X.shape}", ["Method", "Error at 8", "at 4", "at 2", "Seconds"], rows)
    print()
    for seed in range(arguments.seeds):
        roots = NeuralNCPD(TWEET_RANKS, level=0, random_state=seed).fit_transform(tensor).argmax(1)
        print(f"Roots, seed {seed}:", *(np.array(candidates)[roots == root].tolist() for root in (0, 1)))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=10)
    options.add_argument("--baseline-seeds", type=int, default=3)
    arguments = options.parse_args()
    for table in (table_1, table_2):
        table(load_corpora(arguments.data), arguments)
