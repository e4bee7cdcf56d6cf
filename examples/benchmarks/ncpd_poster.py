"""Tables 1 and 2 of the Neural NCPD poster, beside its baselines and tensorly."""

import time
from functools import partial, reduce

import ncpd_baselines as methods
import numpy as np
import synthetic
from common import parser, print_table
from datafiles import name_of, read_dated_texts
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import normalize

from hitopic import NeuralNCPD
from hitopic.metrics._topic_loss import topic_modeling_loss

SYNTHETIC_RANKS, TEXT_RANKS = (7, 4, 2), (8, 4, 2)
OURS = {
    "NeuralNCPD": methods.neural_ncpd,
    "... without backpropagation": partial(methods.neural_ncpd, max_iter=0),
    '`hierarchy="per_mode"`': partial(methods.neural_ncpd, hierarchy="per_mode"),
    '... `"per_mode"` without backpropagation': partial(
        methods.neural_ncpd, hierarchy="per_mode", max_iter=0
    ),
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
    for ranges in blocks:
        inside = [np.isin(np.arange(shape[mode]), range(*ranges[mode])) for mode in modes]
        rows.append(reduce(np.multiply.outer, inside).ravel())
    return linear_sum_assignment(normalize(topics) @ normalize(np.array(rows)).T, maximize=True)[1]


def topic_losses(layers):
    """Return the topic-modeling loss from 7 to 2, 7 to 4 and 4 to 2 topics."""
    fine, middle, coarse = layers
    shape = fine.approximation.shape
    leaves = true_blocks(fine.topics, fine.modes, synthetic.LEAVES, shape)
    middles = true_blocks(middle.topics, middle.modes, synthetic.MIDDLES, shape)
    return [
        topic_modeling_loss(fine.topics, coarse.topics, synthetic.ROOT_OF_LEAF[leaves]),
        topic_modeling_loss(fine.topics, middle.topics, synthetic.MIDDLE_OF_LEAF[leaves]),
        topic_modeling_loss(middle.topics, coarse.topics, synthetic.ROOT_OF_MIDDLE[middles]),
    ]


def finds_true_tree(X, seed):
    model = NeuralNCPD(SYNTHETIC_RANKS, random_state=seed).fit(X)
    layer = methods.cp_layer(model.cp_tensors_[-1])
    blocks = true_blocks(layer.topics, layer.modes, synthetic.LEAVES, X.shape)
    leaves = model.get_topic_tree().levels[-1]
    middles = {(t.parent.id, synthetic.MIDDLE_OF_LEAF[b]) for t, b in zip(leaves, blocks, strict=True)}
    roots = {(t.parent.parent.id, synthetic.ROOT_OF_LEAF[b]) for t, b in zip(leaves, blocks, strict=True)}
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
            rows.append(["... the worst seed", *np.max(results, axis=0)])
    return [[*row[:-1], f"{row[-1]:.1f}"] for row in rows]


def table_1(arguments):
    clean = synthetic.synthetic_tensor()

    def measure(layers):
        return topic_losses(layers) + errors(layers, clean)

    header = ["Method", "Loss 7 to 2", "Loss 7 to 4", "Loss 4 to 2"]
    header += [*(f"Error at {rank}" for rank in SYNTHETIC_RANKS), "Seconds"]
    for noise in synthetic.NOISE_SEEDS:
        X = synthetic.synthetic_tensor(noise)
        rows = compare(X, SYNTHETIC_RANKS, TENSOR_BASELINES | MATRIX_BASELINES, measure, arguments)
        print_table(f"Synthetic tensor, noise {noise}", header, rows)
        found = sum(finds_true_tree(X, seed) for seed in range(arguments.seeds))
        print(f"\nNeuralNCPD finds the exact true tree on {found} of {arguments.seeds} seeds.")


def authors_by_root(model, tensor):
    """Fit the model, and list the authors whose strongest topic is each of the two roots."""
    roots, authors = (
        model.set_params(level=0).fit_transform(tensor.to_coo()).argmax(1),
        tensor.labels["author"],
    )
    return " / ".join(", ".join(np.array(authors)[roots == root]) for root in (0, 1))


def table_2(tensor, arguments):
    X = tensor.to_coo().toarray()
    rows = compare(X, TEXT_RANKS, TENSOR_BASELINES, partial(errors, X=X), arguments)
    header = ["Method", *(f"Error at {rank}" for rank in TEXT_RANKS), "Seconds"]
    print_table(f"{name_of(arguments.texts)} {X.shape}", header, rows)
    print()
    for seed in range(arguments.seeds):
        print(f"Roots, seed {seed}:", authors_by_root(NeuralNCPD(TEXT_RANKS, random_state=seed), tensor))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("texts", nargs="?", help="texts with authors and dates, for Table 2")
    arguments.add_argument("--seeds", type=int, default=10)
    arguments.add_argument("--baseline-seeds", type=int, default=3)
    given = arguments.parse_args()
    if given.texts:
        table_2(read_dated_texts(given.texts)[2], given)
    table_1(given)


if __name__ == "__main__":
    main()
