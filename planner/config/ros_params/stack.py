"""The files of one ROS stack, merged with our own settings, and the notice of what came from where."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from planner.base import values
from planner.base.errors import InputError
from planner.config.footprint import inscribed_radius, read_footprint
from planner.config.ros_params import controller, move_base, nav2, nav2_nodes
from planner.config.ros_params.parameters import (
    DEFAULT,
    KeyPath,
    Parameters,
    Reading,
    Setting,
    Source,
    leaves,
    only_namespace,
)

# A metre backwards costs as much as 50 forwards, so the robot backs off only where it has no room to turn.
_BACKING_OFF_PENALTY = 49.0

_log = logging.getLogger("planner")


class _Dialect(NamedTuple):
    name: str
    add_file: Callable[[Parameters, list[tuple[KeyPath, Any]], Source, KeyPath], KeyPath]
    read: Callable[[Parameters, str], Reading]


_NAV2 = _Dialect("Nav2", nav2_nodes.add_file, nav2.read)
_MOVE_BASE = _Dialect("move_base", move_base.add_file, move_base.read)


class Stack:
    """Collects parameter files in order. It is false until it has one.

    A file with one of `our_keys` at its top is not taken for move_base's, which would ignore that key.
    """

    def __init__(self, our_keys: Iterable[str], takes_limits: bool = False, own_namespace: KeyPath = ()) -> None:
        self._our_keys, self._takes_limits, self._own_namespace = frozenset(our_keys), takes_limits, own_namespace
        self._dialect = _NAV2
        self._sources: list[Source] = []
        self._namespace: KeyPath = ()
        self.parameters = Parameters()

    def __bool__(self) -> bool:
        return bool(self._sources)

    @property
    def is_nav2(self) -> bool:
        return self._dialect == _NAV2

    def add(self, document: Any, source: Source) -> bool:
        """Takes the document if it is a ROS parameter file, and says whether it is."""
        found = leaves(document)
        if any(nav2_nodes.MARKER in path for path, _ in found):
            dialect = _NAV2
        elif move_base.is_move_base(found) and self._our_keys.isdisjoint(document):
            dialect = _MOVE_BASE
        else:
            return False
        if self and dialect != self._dialect:
            raise InputError(f"this is a file of {dialect.name}, but an earlier one is of {self._dialect.name}")
        namespace = dialect.add_file(self.parameters, found, source, self._own_namespace)
        self._namespace = only_namespace(each for each in (self._namespace, namespace) if each and "*" not in each)
        self._dialect = dialect
        self._sources.append(source)
        return True

    def reading(self, planner_id: str = "") -> Reading:
        reading = self._dialect.read(self.parameters, planner_id)
        if self._takes_limits:
            controller.take_velocity_smoother(reading, self.parameters["velocity_smoother"])
        return reading

    def settings(
        self, reading: Reading, ours: Iterable[tuple[Source, Mapping[str, Any]]], *, quietly: bool = False
    ) -> dict[str, Any]:
        """Settings by dotted key: the stack's defaults, then what its files and `ours` give, in their order."""
        given = [(key, Setting(value, source)) for source, settings in ours for key, value in settings.items()]
        merged = _merged([*reading.settings.items(), *given])
        for value, _ in merged.values():
            if isinstance(value, InputError):
                raise value
        files = ", ".join(os.fspath(source.path) for source in self._sources)
        if not merged.keys() & {"robot.radius", "robot.footprint"}:
            raise InputError(
                f"{files}: the robot's size is missing, as no 'footprint' or 'robot_radius' reaches 'global_costmap'; "
                "add the file that has it, or --set robot.radius=METRES or robot.footprint=CORNERS"
            )
        is_steered = float(merged.get("robot.min_turning_radius", Setting(0)).value) > 0
        if is_steered and "robot.holonomic" in reading.settings.keys() - dict(given):
            del merged["robot.holonomic"]
            reading.notes.append("the robot can move sideways, but has a turning radius, so no plan does")
        is_holonomic = values.flag("robot.holonomic", merged.get("robot.holonomic", Setting(False)).value)
        if reading.has_grid_planner and "robot.footprint" in merged and not (is_steered or is_holonomic):
            # Such a planner takes no account of heading, and leaves backing up to the controller and the recoveries.
            # If the controller cannot, any way forwards is better. A plan that reverses then says that there is none.
            penalty = _BACKING_OFF_PENALTY if reading.controller_may_reverse else values.MOST_FACTOR
            merged = {"robot.reverse": Setting(True), "search.reverse_penalty": Setting(penalty), **merged}
        _pad_to_inscribed_radius(merged, reading)
        if not quietly:
            self._tell(files, merged, reading)
        return {key: setting.value for key, setting in merged.items()}

    def _tell(self, files: str, merged: Mapping[str, Setting], reading: Reading) -> None:
        stack = self._dialect.name
        for source in *self._sources, DEFAULT:
            listed = ", ".join(f"{key}={value}" for key, (value, origin) in sorted(merged.items()) if origin == source)
            if source != DEFAULT:
                _log.info("%s: took from %s's parameters %s", source.path, stack, listed or "nothing")
            elif listed:
                _log.info("not given, so the defaults for %s apply: %s", stack, listed)
        if reading.unapplied_layers:
            _log.info("%s: these layers are not applied: %s", files, ", ".join(reading.unapplied_layers))
        if reading.unapplied_filters:
            filters = ", ".join(reading.unapplied_filters)
            _log.warning("%s: these filters are not applied: %s (--keepout takes a keepout mask)", files, filters)
        unread = [f"no setting here matches {', '.join(reading.unread_keys)}"] if reading.unread_keys else []
        if notes := [*reading.notes, *unread]:
            _log.info("%s: %s", files, "; ".join(dict.fromkeys(notes)))


def _pad_to_inscribed_radius(merged: dict[str, Setting], reading: Reading) -> None:
    wanted_m, source = reading.least_inscribed_m
    if isinstance(wanted_m, InputError):
        raise wanted_m
    if not wanted_m:
        return
    if body := merged.get("robot.footprint"):
        own_m = inscribed_radius(read_footprint("robot.footprint", body.value))
    else:
        own_m = values.metres("robot.radius", merged["robot.radius"].value)
    if (padding_m := round(wanted_m - own_m, 9)) >= values.metres("robot.padding", merged["robot.padding"].value):
        merged["robot.padding"] = Setting(padding_m, source)
    else:
        reading.notes.append("'custom_inscribed_radius' is less than the body's, which plans still keep clear")


def _merged(settings: list[tuple[str, Setting]]) -> dict[str, Setting]:
    """The last value of each key, with one body: a radius or a footprint."""
    merged = {}
    for key, setting in sorted(settings, key=lambda item: (item[1].source.position, item[0] == "robot.footprint")):
        merged[key] = setting
        if key == "robot.radius" or (key == "robot.footprint" and setting.value is None):
            merged.pop("robot.footprint", None)
    if "robot.footprint" in merged:
        merged.pop("robot.radius", None)
    return merged
