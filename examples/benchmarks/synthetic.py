"""The synthetic tensor of the Neural NCPD poster: seven leaves under four parents under two roots."""

import numpy as np

SHAPE = (40, 40, 40)
# Each topic is a box, given as the first and the past-the-end position in each mode.
ROOTS = [((0, 20), (0, 20), (0, 20)), ((20, 40), (20, 40), (20, 40))]
MIDDLES = [
    ((0, 12), (0, 12), (0, 8)),
    ((12, 20), (12, 20), (8, 20)),
    ((20, 27), (20, 34), (20, 27)),
    ((27, 40), (34, 40), (27, 40)),
]
# The last middle topic is not divided, so it is also the last leaf.
LEAVES = [
    ((0, 12), (0, 6), (0, 4)),
    ((0, 12), (6, 12), (4, 8)),
    ((12, 17), (12, 20), (8, 13)),
    ((17, 20), (12, 20), (13, 20)),
    ((20, 23), (20, 27), (20, 27)),
    ((23, 27), (27, 34), (20, 27)),
    MIDDLES[-1],
]
MIDDLE_OF_LEAF, ROOT_OF_MIDDLE = np.array([0, 0, 1, 1, 2, 2, 3]), np.array([0, 0, 1, 1])
ROOT_OF_LEAF = ROOT_OF_MIDDLE[MIDDLE_OF_LEAF]
# The poster's two noise levels, each with the seed of its noise.
NOISE_SEEDS = {0.1: 1, 0.4: 14}


def synthetic_tensor(noise=0.0):
    """Return the tensor, plus `noise` times the absolute value of standard normal noise."""
    X = np.zeros(SHAPE)
    for value, boxes in ((0.75, ROOTS), (2.0, MIDDLES), (3.5, LEAVES[:-1])):
        for box in boxes:
            X[tuple(slice(*ends) for ends in box)] = value
    return X + noise * np.abs(np.random.RandomState(NOISE_SEEDS.get(noise, 1)).randn(*SHAPE))
