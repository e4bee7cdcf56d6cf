"""The benchmark of the paper's method changes parts that exist."""

from importlib import import_module

import numpy as np
from planted import planted

from hitopic import APHTM


def test_each_path_and_departure_changes_the_topics(scripts):
    benchmark, X = import_module("aphtm_paper"), planted().X

    def topics(**options):
        return APHTM((2, 4), learn_from="words", max_iter=6, random_state=0, **options).fit(X).components_

    plain = topics()
    np.testing.assert_array_equal(topics(), plain)
    for name, options in benchmark.PATHS.items():
        assert np.abs(topics(**options) - plain).max() > 1e-7, name
    for name, change in benchmark.DEPARTURES.items():
        with change():
            assert np.abs(topics() - plain).max() > 1e-7, name
