"""How the time of a NeuralNCPD fit grows with its leaves, in processor seconds on one thread."""

import time

from common import load_corpora, parser, print_table

from hitopic import NeuralNCPD

COARSE, FEW, MANY = (2, 8), 32, 256
DATA = {
    "20news": lambda corpora: corpora.load("20news").train,
    "clinc": lambda corpora: corpora.load("clinc").train,
    "taxi": lambda corpora: corpora.taxi_tensor(),
    "un": lambda corpora: corpora.un_tensor()[0],
}


def seconds_and_error(X, n_leaves):
    start = time.process_time()
    model = NeuralNCPD((*COARSE, n_leaves), device="cpu", n_jobs=1, random_state=0).fit(X)
    return time.process_time() - start, model.reconstruction_errors_[-1]


def rows(corpora, names):
    for name in names:
        X = DATA[name](corpora)
        (few, few_error), (many, many_error) = seconds_and_error(X, FEW), seconds_and_error(X, MANY)
        yield [
            name,
            f"{few:.1f}",
            f"{many:.1f}",
            f"{many / few:.1f}",
            f"{few_error:.4f}",
            f"{many_error:.4f}",
        ]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("names", nargs="*", default=list(DATA), help=f"some of {', '.join(DATA)}")
    arguments = options.parse_args()
    header = ["Data", f"Seconds at {FEW}", f"at {MANY}", "Ratio", f"Error at {FEW}", f"at {MANY}"]
    print_table("Time by number of leaves", header, rows(load_corpora(arguments.data), arguments.names))
