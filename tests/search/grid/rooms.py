"""Four rooms with unit steps, each with its least cost and the expansions of Dijkstra and of Manhattan."""

import numpy as np

_WINDING = ".......... .########. .#......#. .#.####.#. .#....#... .####.#.#. ......#.#."


def _room(shape, walls):
    blocked = np.zeros(shape, bool)
    for wall in walls:
        blocked[wall] = True
    return blocked


_BAFFLES = [np.s_[3:, column] if column % 12 == 11 else np.s_[:-3, column] for column in range(5, 31, 6)]
ROOMS = [
    (_room((7, 10), [np.s_[:5, 5]]), (3, 0), (3, 9), 13, 59, 24),
    (_room((21, 31), [np.s_[:18, 15]]), (10, 0), (10, 30), 46, 578, 251),
    (_room((21, 31), _BAFFLES), (0, 0), (20, 30), 114, 545, 441),
    (np.array([list(line) for line in _WINDING.split()]) == "#", (0, 0), (6, 9), 15, 33, 16),
]
