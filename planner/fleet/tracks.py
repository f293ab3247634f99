"""People and vehicles whose way is predicted."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from planner.base import limits, values
from planner.base.arrays import Floats, read_only
from planner.base.errors import InputError, shown


class Track:
    """A disc that moves in straight lines. Before its first time it stands at the first point, and after its last at
    the last.

    Args:
        times: (N,): seconds on the plans' clock, rising.
        points: (N, 2): x and y in the map's frame.
        radius: Metres.

    Raises:
        InputError: An argument is malformed.

    >>> Track([0, 10], [(2, 2), (12, 2)], 0.3).sample([5, 60]).tolist()
    [[7.0, 2.0, 0.0], [12.0, 2.0, 0.0]]
    """

    def __init__(self, times: ArrayLike, points: ArrayLike, radius: float) -> None:
        self.times, self.points = _numbers("times", times), _numbers("points", points)
        self.radius = values.metres("radius", radius)
        if self.times.ndim != 1 or not len(self.times) or (np.diff(self.times) <= 0).any():
            raise InputError(
                f"a track's 'times' must be one or more seconds, each later than the last, not {shown(times)}"
            )
        if self.points.shape != (len(self.times), 2):
            raise InputError(
                f"a track's 'points' must be an (x, y) for each of its times, not of shape {self.points.shape}"
            )

    def sample(self, times: ArrayLike) -> Floats:
        """As `Plan.sample`, with a yaw of 0."""
        x, y = (np.interp(np.asarray(times, float), self.times, column) for column in self.points.T)
        return np.column_stack([x, y, np.zeros_like(x)])


def _numbers(key: str, given: ArrayLike) -> Floats:
    try:
        numbers = np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array(np.nan)
    if not (abs(numbers) <= limits.COORDINATE_METRES).all():
        raise InputError(f"a track's '{key}' must be finite numbers, not {shown(given)}")
    return read_only(numbers)
