"""A plan, and its files."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planner.base import values
from planner.base.arrays import Floats
from planner.base.errors import InputError, shown
from planner.base.files import StrPath, write_text
from planner.plans import export
from planner.plans.data import PlanData
from planner.plans.reading import read_plan
from planner.plans.sampling import poses_at
from planner.plans.splicing import rest_after


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Plan(PlanData):
    """A path from a start to a goal, in the map's frame, in metres and radians."""

    def sample(self, times: ArrayLike) -> Floats:
        """Says where a timed plan has the robot.

        Args:
            times: Seconds, in any order. Up to 0 the robot is at the start, and from `duration` on at the goal.

        Returns:
            (M, 3): x, y and yaw. The yaw is continuous in time, so it may leave the range of -pi to pi.

        Raises:
            InputError: The plan is untimed, or a time is not a number.

        >>> from planner import Config, Planner, load_map
        >>> timed = Planner(load_map("maps/office.yaml"), Config().updated({"motion.max_speed": 1}))
        >>> timed.plan((2, 2), (3, 2)).sample([0, 1, 60]).round(2).tolist()
        [[2.0, 2.0, 0.0], [2.25, 2.0, 0.0], [3.0, 2.0, 0.0]]
        """
        self._check_timed()
        with suppress(TypeError, ValueError, OverflowError):
            seconds = np.atleast_1d(np.asarray(times, float))
            if seconds.ndim == 1 and not np.isnan(seconds).any():
                return poses_at(self, seconds)
        raise InputError(f"'times' must be a list of seconds, not {shown(times)}")

    def after(self, seconds: float) -> Plan:
        """Gives the rest of a timed plan, with its clock set back to 0.

        Args:
            seconds: The time that has passed. From `duration` on, the rest stands at the goal.

        Returns:
            A plan that starts where the robot then is, at its speed. It keeps the whole plan's `min_clearance`.

        Raises:
            InputError: The plan is untimed, or the time is negative or not a number.

        >>> from planner import Config, Planner, load_map
        >>> timed = Planner(load_map("maps/office.yaml"), Config().updated({"motion.max_speed": 1}))
        >>> timed.plan((2, 2), (3, 2)).after(1).poses[0].round(2).tolist()
        [2.25, 2.0, 0.0]
        """
        self._check_timed()
        return rest_after(self, values.number("seconds", seconds, 0))

    def dumps(self, format: str = "yaml") -> str:
        """Writes the text of the plan's file.

        Args:
            format: `yaml`, `nav2`, `path` or `csv`.

        Returns:
            The text, which is always the same for the same plan.

        Raises:
            InputError: The format is unknown, or it is `nav2` or `path` and the map's origin has a yaw.

        >>> from planner import Planner, load_map
        >>> plan = Planner(load_map("maps/office.yaml")).plan((2, 2, 0), (3, 2))
        >>> plan.dumps("csv").splitlines()[:2]
        ['x,y,yaw,reverse', '2.000000,2.000000,0.000000,0']
        """
        format = values.choice("format", format, export.WRITERS)
        export.check_frame(format, self.map_yaw)
        return export.WRITERS[format](self)

    def save(self, path: StrPath, format: str = "yaml") -> None:
        """Replaces a file whole, or leaves it as it was.

        Args:
            path: The file. Its suffix does not choose the format.
            format: As for `dumps`. Only `yaml` can be loaded again.

        Raises:
            InputError: As for `dumps`, or the file cannot be written.

        >>> from planner import Planner, load_map
        >>> Planner(load_map("maps/office.yaml")).plan((2, 2), (3, 2)).save("plan.csv", "csv")
        """
        write_text(path, self.dumps(format))

    @classmethod
    def load(cls, path: StrPath) -> Plan:
        """Reads a saved plan.

        Args:
            path: A file in the `yaml` format.

        Returns:
            The plan, to six decimals and with `expansions` 0.

        Raises:
            InputError: The file is unreadable, too large or not a plan.

        >>> from planner import Planner, load_map
        >>> Planner(load_map("maps/office.yaml")).plan((2, 2), (3, 2)).save("plan.yaml")
        >>> Plan.load("plan.yaml").poses[-1, :2].tolist()
        [3.0, 2.0]
        """
        return cls(**read_plan(path))

    def _check_timed(self) -> None:
        if self.times is None:
            raise InputError("this plan is untimed; set 'motion.max_speed' and plan again")

    def __repr__(self) -> str:
        return f"<Plan by {self.algorithm}: {len(self.poses)} waypoints, {self.length:.2f} m, cost {self.cost:.2f}>"
