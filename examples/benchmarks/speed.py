"""Time both estimators against their peers and against size. Each fit runs in a fresh process."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
from common import in_fresh_process, parser, print_table, timed, with_embeddings
from datafiles import name_of, read_counts, read_tensor
from ncpd_speed import RANKS, against_tensorly

ROW_FACTORS, WORD_FACTORS = (0.1, 0.3, 1, 3, 10), (1, 3, 10)
PARTS = ("data", "indices", "indptr")
# A peer is stopped this long after the fastest so far has finished, which covers its start-up.
GRACE_SECONDS = 15
THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")]
# A first fit on this many rows keeps imports and compiling out of the times.
WARMING_ROWS = 2000


def timed_fit(X, **options):
    from hitopic import APHTM

    _, seconds = timed(APHTM(**{"random_state": 0, "device": "cpu", **options}).fit, X)
    return {"seconds": seconds, "shape": X.shape}


def aphtm_fit(path, device="cpu"):
    return timed_fit(read_counts(path).train, device=device)


def peer_fit(path, peer):
    from aphtm_peers import FLAT

    return {"seconds": timed(FLAT[peer], read_counts(path).train)[1]}


def transforms(path):
    """NMF is fitted briefly and on some of the rows; only its transform, at the defaults, is timed."""
    from aphtm_peers import NMF, TfidfTransformer

    from hitopic import APHTM

    corpus = read_counts(path)
    ours = timed(APHTM(random_state=0, device="cpu").fit(corpus.train).transform_levels, corpus.test)[1]
    tfidf = TfidfTransformer().fit(corpus.train)
    some = corpus.train[::5] if corpus.train.shape[0] > 5000 else corpus.train
    nmf = NMF(128, init="nndsvda", max_iter=50, random_state=0).fit(tfidf.transform(some))
    return {
        "seconds": ours,
        "peer": timed(nmf.set_params(max_iter=200).transform, tfidf.transform(corpus.test))[1],
    }


def write_resampled(path, folder, factor):
    X = read_counts(path).train
    X = X[np.random.default_rng(0).integers(X.shape[0], size=int(factor * X.shape[0]))]
    for part in PARTS:
        np.save(Path(folder) / f"{part}.npy", getattr(X, part))
    return {"shape": X.shape}


def mapped_fit(folder, shape):
    parts = tuple(np.load(Path(folder) / f"{part}.npy", mmap_mode="r") for part in PARTS)
    return timed_fit(sp.csr_array(parts, shape=shape))


def wide_fit(path, factor):
    """Spell each word in `factor` ways, at random."""
    X = read_counts(path).train
    if factor == 1:
        return timed_fit(X)
    columns = X.indices * factor + np.random.default_rng(0).integers(
        factor, size=X.nnz, dtype=X.indices.dtype
    )
    X = sp.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], X.shape[1] * factor))
    return timed_fit(X)


def ncpd_fit(path, device):
    from hitopic import NeuralNCPD

    return {"seconds": timed(NeuralNCPD(RANKS, device=device, random_state=0).fit, read_tensor(path))[1]}


def row(work, ours, against="", seconds=None, ratio=None):
    comparison = (
        [against, f"{seconds:.1f}", ratio or f"{seconds / ours['seconds']:.1f} x faster"]
        if seconds
        else [""] * 3
    )
    return [work, f"{ours['seconds']:.1f}", f"{ours['peak_gb']:.2f}", *comparison]


def peer_row(path):
    from aphtm_peers import FLAT

    seconds = {}
    for peer in FLAT:
        limit = min(seconds.values()) + GRACE_SECONDS if seconds else None
        with suppress(subprocess.TimeoutExpired):
            seconds[peer] = in_fresh_process(peer_fit, path, peer, timeout=limit)["seconds"]
    fastest, ours = min(seconds, key=seconds.get), in_fresh_process(aphtm_fit, path)
    return row(f"APHTM fit, {name_of(path)}", ours, f"{fastest}, the fastest peer", seconds[fastest])


def transform_row(path):
    result = in_fresh_process(transforms, path)
    return row(f"`transform_levels`, {name_of(path)}", result, "`NMF(128).transform`", result["peer"])


def growth_row(results, axis, unit, note=""):
    """Compare the fit on ten times the size with the fit on the file's own size."""
    small, large = results[1], results[10]
    work, against = (f"{result['shape'][axis]:,} {unit}" for result in (large, small))
    ratio = f"{large['seconds'] / small['seconds']:.1f} x the time{note}"
    return row(f"APHTM fit, {work}", large, against, small["seconds"], ratio)


def size_rows(path, picture):
    by_words = {factor: in_fresh_process(wide_fit, path, factor) for factor in WORD_FACTORS}
    yield row("APHTM fit, {} ({:,} x {:,})".format(name_of(path), *by_words[1]["shape"]), by_words[1])
    by_rows = {}
    for factor in ROW_FACTORS:
        with tempfile.TemporaryDirectory() as folder:
            shape = in_fresh_process(write_resampled, path, folder, factor)["shape"]
            by_rows[factor] = in_fresh_process(mapped_fit, folder, shape)
    memory = f"; private memory from {by_rows[1]['private_gb']:.2f} to {by_rows[10]['private_gb']:.2f} GB"
    yield growth_row(by_rows, 0, "memory-mapped rows", memory)
    yield growth_row(by_words, 1, "words")
    draw(by_rows, by_words, picture)


def tensor_rows(path, target):
    peer, start, whole, sweep = against_tensorly(path, target)
    against = f"tensorly's HALS, {peer['sweeps']} sweeps to {peer['error']:.4f}, {peer['peak_gb']:.1f} GB"
    name, peer_sweep = f"NeuralNCPD on {name_of(path)}", peer["seconds"] / peer["sweeps"]
    yield row(f"{name}, one start to an error of {start['error']:.4f}", start, against, peer["seconds"])
    yield row(f"{name}, the whole fit of {RANKS}", whole, "the same run of tensorly", peer["seconds"])
    ratio = f"{peer_sweep / sweep:.0f} x faster"
    yield [f"{name}, one sweep", f"{sweep:.2f}", "", "one sweep of tensorly", f"{peer_sweep:.1f}", ratio]


def gpu_row(job, path):
    cpu, gpu = (in_fresh_process(job, path, device) for device in ("cpu", "cuda"))
    return row(f"Fit on the GPU, {name_of(path)}", gpu, "the CPU", cpu["seconds"])


def tree_fits(method, corpora, repeats):
    """Return the median seconds of one method on each corpus. A peer's tree includes its keywords."""
    import tree_peers

    def seconds(corpus, n_rows=None):
        if method == "aphtm":
            return timed_fit(corpus.counts[:n_rows])["seconds"]
        return timed(getattr(tree_peers, method), corpus, np.arange(len(corpus.labels))[:n_rows], 0)[1]

    seconds(corpora[0], WARMING_ROWS)
    return {"seconds": np.array([np.median([seconds(each) for _ in range(repeats)]) for each in corpora])}


def thread_rows(given):
    """Give each method's seconds, and APHTM's time as a multiple of those."""
    import trees

    corpora = [trees.load(*paths)._replace(texts=None) for paths in with_embeddings(given)]
    methods = {"**APHTM**": ("aphtm", {})}
    if given.checkout:
        methods[f"APHTM in {given.checkout}"] = "aphtm", {"PYTHONPATH": given.checkout}
    methods["LSA, k-means, Ward"] = "on_lsa", {}
    if given.embeddings:
        methods["EVoC"] = "evoc", {}
    for n_threads in given.threads:
        ours = None
        for name, (method, variables) in methods.items():
            with patch.dict(os.environ, dict.fromkeys(THREAD_VARIABLES, str(n_threads)) | variables):
                result = in_fresh_process(tree_fits, method, corpora, given.repeats)
            ours = result["seconds"] if ours is None else ours
            cells = [f"{own:.2f} ({our / own:.2f})" for own, our in zip(result["seconds"], ours, strict=True)]
            yield [name, n_threads, *cells, f"{result['peak_gb']:.2f}"]


def draw(by_rows, by_words, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    n_rows, n_words = by_words[1]["shape"]
    names = [f"Documents ({n_words:,} words)", f"Words ({n_rows:,} documents)"]
    for axis, (ax, results, name) in enumerate(zip(axes, (by_rows, by_words), names, strict=True)):
        sizes, seconds = zip(
            *((each["shape"][axis], each["seconds"]) for each in results.values()), strict=True
        )
        ax.semilogx(sizes, seconds, "o-")
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set(xlabel=name, ylabel="Seconds for an APHTM fit", ylim=(0, 1.1 * max(seconds)))
        ax.minorticks_off()
    figure.savefig(path, dpi=90)


def rows(given):
    yield from map(peer_row, given.peers)
    if given.transform:
        yield transform_row(given.transform)
    if given.size:
        yield from size_rows(given.size, given.plot)
    if given.tensor:
        yield from tensor_rows(given.tensor, given.error)
    if given.gpu:
        yield from map(gpu_row, (aphtm_fit, ncpd_fit), given.gpu)


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--peers", nargs="+", default=[], metavar="COUNTS", help="time the fit against peers"
    )
    arguments.add_argument("--transform", metavar="COUNTS", help="time the test rows against NMF")
    arguments.add_argument("--size", metavar="COUNTS", help="time the fit on more rows and on more words")
    arguments.add_argument("--plot", default="scaling.png", help="where --size draws its plot")
    arguments.add_argument("--tensor", help="time NeuralNCPD against tensorly")
    arguments.add_argument("--error", type=float, help="the relative error at which tensorly is stopped")
    arguments.add_argument("--gpu", nargs=2, metavar=("COUNTS", "TENSOR"), help="time a GPU against the CPU")
    arguments.add_argument(
        "--trees", nargs="+", dest="files", metavar="TEXTS", help="time the fit of labelled texts against LSA"
    )
    arguments.add_argument("--embeddings", nargs="+", help="a file for each of --trees, to time EVoC too")
    arguments.add_argument(
        "--checkout", help="the folder of another version of hitopic, which --trees times too"
    )
    arguments.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="for --trees")
    arguments.add_argument(
        "--repeats", type=int, default=3, help="--trees gives the median of this many fits"
    )
    given = arguments.parse_args()
    others = given.peers or given.transform or given.size or given.tensor or given.gpu
    if not (others or given.files):
        arguments.error("pass at least one of --peers, --trees, --transform, --size, --tensor and --gpu")
    if given.tensor and given.error is None:
        arguments.error("--tensor needs --error")
    if given.checkout and not Path(given.checkout, "hitopic", "__init__.py").exists():
        arguments.error(f"--checkout needs a folder that holds the package hitopic; got {given.checkout}")
    if given.files:
        header = ["Method", "Threads", *map(name_of, given.files), "Peak GB"]
        print_table("Seconds (and APHTM's time as a multiple of them)", header, thread_rows(given))
    if others:
        print_table(
            "Speed", ["Work", "Seconds", "Peak GB", "Compared with", "Its seconds", "Ratio"], rows(given)
        )


if __name__ == "__main__":
    main()
