"""Time both estimators against their peers and against size. Each fit runs in a fresh process."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from common import in_fresh_process, parser, print_table, timed
from ncpd_speed import un_speed

ROW_FACTORS, WORD_FACTORS = (0.1, 0.3, 1, 3, 10), (1, 3, 10)
PARTS = ("data", "indices", "indptr")
# A peer is stopped this long after the fastest so far has finished, which covers its start-up.
GRACE_SECONDS = 15


def timed_fit(X, **options):
    from hitopic import APHTM

    model, seconds = timed(APHTM(**{"random_state": 0, "device": "cpu", **options}).fit, X)
    return {"seconds": seconds, "steps": len(model.loss_curve_)}


def aphtm_fit(corpora, name, device="cpu"):
    return timed_fit(corpora.load(name).train, device=device)


def peer_fit(corpora, name, peer):
    from aphtm_peers import FLAT

    return {"seconds": timed(FLAT[peer], corpora.load(name).train)[1]}


def transforms(corpora):
    """NMF is fitted briefly and on some of the rows; only its transform, at the defaults, is timed."""
    from aphtm_peers import NMF, TfidfTransformer

    from hitopic import APHTM

    imdb = corpora.load("imdb")
    ours = timed(APHTM(random_state=0, device="cpu").fit(imdb.train).transform_levels, imdb.test)[1]
    tfidf = TfidfTransformer().fit(imdb.train)
    nmf = NMF(128, init="nndsvda", max_iter=50, random_state=0).fit(tfidf.transform(imdb.train[::5]))
    return {
        "seconds": ours,
        "peer": timed(nmf.set_params(max_iter=200).transform, tfidf.transform(imdb.test))[1],
    }


def write_resampled(corpora, folder, factor):
    X = corpora.load("imdb").train
    X = X[np.random.default_rng(0).integers(X.shape[0], size=int(factor * X.shape[0]))]
    for part in PARTS:
        np.save(Path(folder) / f"{part}.npy", getattr(X, part))
    return {"shape": X.shape}


def mapped_fit(_corpora, folder, shape):
    parts = tuple(np.load(Path(folder) / f"{part}.npy", mmap_mode="r") for part in PARTS)
    return timed_fit(sp.csr_array(parts, shape=shape)) | {"size": shape[0]}


def wide_fit(corpora, factor):
    """Spell each word of imdb in `factor` ways, at random."""
    X = corpora.load("imdb").train
    columns = X.indices * factor + np.random.default_rng(0).integers(
        factor, size=X.nnz, dtype=X.indices.dtype
    )
    X = sp.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], X.shape[1] * factor))
    return timed_fit(X) | {"size": X.shape[1]}


def ncpd_fit(corpora, device):
    from hitopic import NeuralNCPD

    return {
        "seconds": timed(NeuralNCPD((32, 8, 2), device=device, random_state=0).fit, corpora.un_tensor()[0])[1]
    }


def row(work, ours, against="", seconds=None, ratio=None):
    comparison = (
        [against, f"{seconds:.1f}", ratio or f"{seconds / ours['seconds']:.1f} x faster"]
        if seconds
        else [""] * 3
    )
    return [work, f"{ours['seconds']:.1f}", f"{ours['peak_gb']:.2f}", *comparison]


def peer_rows(data):
    from aphtm_peers import FLAT

    for name in ("20news", "wikipedia"):
        fastest, best = None, None
        for peer in FLAT:
            try:
                seconds = in_fresh_process(peer_fit, data, name, peer, timeout=best and best + GRACE_SECONDS)[
                    "seconds"
                ]
            except subprocess.TimeoutExpired:
                continue
            if best is None or seconds < best:
                fastest, best = peer, seconds
        yield row(
            f"APHTM fit, {name}",
            in_fresh_process(aphtm_fit, data, name),
            f"{fastest}, the fastest peer",
            best,
        )
    result = in_fresh_process(transforms, data)
    yield row("`transform_levels`, imdb's test rows", result, "`NMF(128).transform`", result["peer"])


def size_rows(data, picture):
    yield row("APHTM fit, imdb (75,000 x 20,000)", in_fresh_process(aphtm_fit, data, "imdb"))
    by_rows = {}
    for factor in ROW_FACTORS:
        with tempfile.TemporaryDirectory() as folder:
            shape = in_fresh_process(write_resampled, data, folder, factor)["shape"]
            by_rows[factor] = in_fresh_process(mapped_fit, data, folder, shape)
    small, large = by_rows[1], by_rows[10]
    growth = f"{large['seconds'] / small['seconds']:.1f} x the time; "
    growth += f"private memory from {small['private_gb']:.2f} to {large['private_gb']:.2f} GB"
    yield row("750,000 rows, memory-mapped", large, "75,000 rows", small["seconds"], growth)
    by_words = {factor: in_fresh_process(wide_fit, data, factor) for factor in WORD_FACTORS}
    small, large = by_words[1], by_words[10]
    yield row(
        "200,000 words",
        large,
        "20,000 words",
        small["seconds"],
        f"{large['seconds'] / small['seconds']:.1f} x the time",
    )
    draw(by_rows.values(), by_words.values(), picture)


def ncpd_rows(data):
    result = un_speed(data)
    peer = result["tensorly"]
    against = f"tensorly's HALS, {peer['sweeps']} sweeps to {peer['error']:.4f}, {peer['peak_gb']:.1f} GB"
    yield row(
        f"NeuralNCPD on UN, one start to {result['one_start']['error']:.4f}",
        result["one_start"],
        against,
        peer["seconds"],
    )
    yield row(
        "NeuralNCPD on UN, the default 32/8/2 fit", result["whole_fit"], "the same run", peer["seconds"]
    )
    sweep = result["sweep"]
    yield [
        "One sweep on UN",
        f"{sweep['seconds']:.2f}",
        "",
        "tensorly's",
        f"{sweep['tensorly_seconds']:.1f}",
        f"{sweep['ratio']:.0f} x faster",
    ]


def gpu_rows(data):
    import torch

    for work, job, arguments in [
        ("APHTM fit, imdb", aphtm_fit, ["imdb"]),
        ("NeuralNCPD on UN", ncpd_fit, []),
    ]:
        if torch.cuda.is_available():
            cpu, gpu = (in_fresh_process(job, data, *arguments, device) for device in ("cpu", "cuda"))
            yield row(f"{work}, on the GPU", gpu, "the CPU", cpu["seconds"])


def draw(by_rows, by_words, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    names = ["Documents (20,000 words)", "Words (75,000 documents)"]
    for ax, results, name in zip(axes, (by_rows, by_words), names, strict=True):
        sizes, seconds = zip(*((result["size"], result["seconds"]) for result in results), strict=True)
        ax.semilogx(sizes, seconds, "o-")
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set(xlabel=name, ylabel="Seconds for an APHTM fit", ylim=(0, 1.1 * max(seconds)))
        ax.minorticks_off()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parts = {
        "peers": peer_rows,
        "size": lambda data: size_rows(data, given.plot),
        "ncpd": ncpd_rows,
        "gpu": gpu_rows,
    }
    arguments = parser(__doc__)
    arguments.add_argument(
        "--plot", type=Path, default=Path("scaling.png"), help="where to draw time against size"
    )
    arguments.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    given = arguments.parse_args()
    rows = (row for part in given.only for row in parts[part](given.data))
    print_table("Speed", ["Work", "Seconds", "Peak GB", "Against", "Its seconds", "Ratio"], rows)
