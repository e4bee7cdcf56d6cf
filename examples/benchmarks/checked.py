"""How often the intervals of a codebook's shares hold the true share, with and without a checked sample.

A model is fitted once, with the codes of some random texts. Then the checked sample is drawn again and again
from the other texts. A file gives each text a "label", such as "sport/hockey", or a list of "codes".
"""

import warnings

import numpy as np
from common import parser, print_table
from datafiles import TEXTS, name_of, read_records, reading
from once import assigned_once
from scipy.stats import binomtest
from sklearn.pipeline import make_pipeline

import hitopic

HEADER = [
    "Corpus",
    "Codes",
    "Rarest",
    "Mean coverage",
    "Least",
    "Width against the sample alone",
    "Unchecked",
]
# In one of two groups, this part of the texts keeps only its first few words.
CUT_SHARE, CUT_WORDS = 0.7, 4


class Study:
    """A model that learned the codes of `n_coded` random texts."""

    def __init__(self, texts, codes, n_coded, random):
        self.texts, self.codes, self.random = texts, codes, random
        coded, self.others = np.split(random.permutation(len(texts)), [n_coded])
        model = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
        if isinstance(codes[0], list):
            self.model = hitopic.ByPassage(model).fit(texts, labels=self.only(coded))
        else:
            self.model = model.fit(texts, aphtm__labels=self.only(coded))
        names = {code for row in coded for code in np.atleast_1d(codes[row])}
        self.topics = [topic for topic in hitopic.get_topic_tree(self.model) if topic.name in names]
        self.truth = np.array([[topic.name in np.atleast_1d(own) for topic in self.topics] for own in codes])

    def only(self, rows):
        column = [None] * len(self.codes)
        for row in rows:
            column[row] = self.codes[row]
        return column

    def draws(self, n_checked, n_draws):
        return (self.random.choice(self.others, n_checked, replace=False) for _ in range(n_draws))

    def limits(self, function, *arguments, **options):
        table = function(self.model, *arguments, level=self.topics[0].level, **options).set_index("topic")
        return table.loc[[topic.id for topic in self.topics], ["low", "high"]].to_numpy().T


def covers(limits, truth):
    return (limits[..., 0, :] <= truth) & (truth <= limits[..., 1, :])


def shares(study, n_checked, n_draws):
    truth, found, counts = study.truth.mean(axis=0), [], []
    for rows in study.draws(n_checked, n_draws):
        found.append(study.limits(hitopic.topic_shares, study.texts, checked=study.only(rows), n_resamples=2))
        counts.append(study.truth[rows].sum(axis=0))
    wilson = [np.ptp(binomtest(k, n_checked).proportion_ci(method="wilson")) for k in range(n_checked + 1)]
    coverage = covers(np.array(found), truth).mean(axis=0)
    width = np.ptp(found, axis=1).mean() / np.take(wilson, counts).mean()
    unchecked = covers(study.limits(hitopic.topic_shares, study.texts), truth).mean()
    percents = (f"{value:.1%}" for value in (truth.min(), coverage.mean(), coverage.min()))
    return [len(truth), *percents, f"{width:.2f}", f"{unchecked:.0%}"]


def difference(study, n_checked, n_draws):
    """Most texts of one group are cut short, so the model errs more there. The groups also truly differ."""
    random, n_rows = study.random, len(study.texts)
    is_second = random.random(n_rows) < np.where(study.truth[:, ::2].any(axis=1), 0.6, 0.4)
    is_cut = is_second & (random.random(n_rows) < CUT_SHARE)
    texts = [
        " ".join(t.split()[:CUT_WORDS]) if cut else t for t, cut in zip(study.texts, is_cut, strict=True)
    ]
    arguments = (texts, "second", {"second": is_second})
    truth = np.subtract(*(study.truth[side].mean(axis=0) for side in (is_second, ~is_second)))
    found = [
        study.limits(hitopic.topic_effects, *arguments, checked=study.only(rows))
        for rows in study.draws(n_checked, n_draws)
    ]
    coverage = covers(np.array(found), truth).mean(axis=0)
    unchecked = covers(study.limits(hitopic.topic_effects, *arguments), truth).mean()
    return [f"{coverage.mean():.1%}", f"{coverage.min():.1%}", f"{unchecked:.0%}"]


def codebooks(path):
    """Yield a name, the texts and their codes. Labels with several parts give a codebook for each level."""
    with reading(path, f'{TEXTS}, with the fields "text" and either "label" or "codes"'):
        records = read_records(path)
        texts = [record["text"] for record in records]
        if "codes" in records[0]:
            yield name_of(path), texts, [list(map(str, record["codes"])) for record in records]
            return
        paths = [record["label"].split("/") for record in records]
    for depth in range(1, len(paths[0]) + 1):
        yield f"{name_of(path)}, level {depth}", texts, ["/".join(parts[:depth]) for parts in paths]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of coded texts")
    arguments.add_argument("--coded", type=int, default=300, help="the texts that the fit learns from")
    arguments.add_argument("--checked", type=int, default=200, help="the texts of each checked sample")
    arguments.add_argument("--draws", type=int, default=200)
    given, of_shares, of_differences = arguments.parse_args(), [], []
    warnings.simplefilter("ignore", UserWarning)
    for name, texts, codes in (book for path in given.files for book in codebooks(path)):
        study = Study(texts, codes, given.coded, np.random.default_rng(0))
        with assigned_once():
            of_shares.append([name, *shares(study, given.checked, given.draws)])
            of_differences.append([name, *difference(study, given.checked, given.draws)])
    print_table(f"Intervals of the shares, from {given.checked} checked texts", HEADER, of_shares)
    header = ["Corpus", "Mean coverage", "Least", "Unchecked"]
    print_table("Intervals of a difference, where the model errs more in one group", header, of_differences)


if __name__ == "__main__":
    main()
