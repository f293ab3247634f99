"""Settings, typed and validated. docs/configuration.md says what each one does."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import SETTINGS_VALUES, StrPath, naming, parse_yaml, read_bytes
from planner.base.records import Factor, Metres, Record, one_of
from planner.config.footprint import Footprint, inscribed_radius, read_footprint
from planner.config.planners import PLANNERS, PlannerEntry, planner_entry
from planner.config.ros_params.parameters import Reading, Source
from planner.config.ros_params.stack import Stack

HEURISTICS = ("octile", "manhattan", "euclidean", "chebyshev", "zero")
STRATEGIES = ("astar", "greedy", "bidirectional", "hierarchical")
GOAL_HEADING_MODES = ("fixed", "either_way", "free")
_LEAST_MOTION = 1e-3  # six decimals in a plan file still hold it


def _connectivity(key: str, value: Any) -> int:
    if value not in (4, 8, "4", "8"):
        raise InputError(f"'{key}' must be 4 or 8, not {shown(value)}")
    return int(value)


def _lethal_threshold(key: str, value: Any) -> int | str:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return "auto"
    with suppress(InputError):
        if (percent := values.number(key, value, 1, 100)).is_integer():
            return int(percent)
    raise InputError(f"'{key}' must be auto or a whole number from 1 to 100, not {shown(value)}")


def flag_or_auto(key: str, value: Any) -> bool | str:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return "auto"
    with suppress(InputError):
        return values.flag(key, value)
    raise InputError(f"'{key}' must be auto, true or false, not {shown(value)}")


def _algorithm(key: str, value: Any) -> str:
    return values.choice(key, value, ["auto", *PLANNERS])


def _footprint(key: str, value: Any) -> Footprint | None:
    return None if value is None else read_footprint(key, value)


def _seconds(key: str, value: Any) -> float:
    return math.inf if value == math.inf else values.number(key, value, 0, above=True)


def _lifetime(key: str, value: Any) -> float | None:
    return None if value in (None, math.inf) else _seconds(key, value)


def _limit(key: str, value: Any) -> float:
    return values.number(key, value, _LEAST_MOTION, limits.MOTION)


def _speed(key: str, value: Any) -> float | None:
    return None if value is None else _limit(key, value)


class RobotConfig(Record, frozen=True):
    key_prefix = "robot."

    radius: Metres = 0.22
    footprint: Annotated[Footprint | None, _footprint] = None
    padding: Metres = 0.0
    min_turning_radius: Metres = 0.0
    reverse: bool = False
    holonomic: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.holonomic and self.min_turning_radius:
            raise InputError(
                "a holonomic robot turns on the spot, so give 'robot.holonomic' or 'robot.min_turning_radius', not both"
            )

    @property
    def circumscribed_radius(self) -> float:
        return max(math.hypot(*corner) for corner in self.footprint) if self.footprint else self.radius

    @property
    def inscribed_radius(self) -> float:
        return inscribed_radius(self.footprint) if self.footprint else self.radius

    @property
    def may_back_up(self) -> bool:
        return self.reverse or self.holonomic

    def to_dict(self) -> dict[str, Any]:
        """The keys that apply: a radius or a footprint, never both, and `holonomic` only if it is set."""
        keys = msgspec.structs.asdict(self)
        del keys["radius" if self.footprint else "footprint"]
        if not self.holonomic:
            del keys["holonomic"]
        return keys


class CostmapConfig(Record, frozen=True):
    key_prefix = "costmap."

    inflation_radius: Metres = 0.7
    cost_scaling_factor: Factor = 3.0
    allow_unknown: bool = False
    inflate_unknown: Annotated[bool | str, flag_or_auto] = "auto"
    already_inflated: bool = False
    lethal_threshold: Annotated[int | str, _lethal_threshold] = "auto"
    mark_lifetime: Annotated[float | None, _lifetime] = None

    @property
    def is_unmapped_solid(self) -> bool:
        """Whether the whole body must clear unmapped space, and all beyond the map's edge."""
        return not self.allow_unknown if self.inflate_unknown == "auto" else bool(self.inflate_unknown)


class SearchConfig(Record, frozen=True):
    key_prefix = "search."

    algorithm: Annotated[str, _algorithm] = "auto"
    heuristic_weight: Annotated[float, Meta(ge=1, le=values.MOST_FACTOR)] = 1.0
    cost_penalty: Factor = 2.0
    goal_tolerance: Metres = 0.0
    goal_yaw_tolerance: Annotated[float, Meta(ge=0, le=math.tau)] = 0.25
    timeout: Annotated[float, _seconds] = 10.0
    connectivity: Annotated[int, _connectivity] = 8
    heuristic: Annotated[str, one_of(*HEURISTICS)] = "octile"
    strategy: Annotated[str, one_of(*STRATEGIES)] = "astar"
    reverse_penalty: Factor = 0.5
    cusp_penalty: Factor = 0.5
    steering_penalty: Factor = 0.05
    switch_margin: Factor = 0.1
    tracking_tolerance: Metres = 0.15
    goal_heading_mode: Annotated[str, one_of(*GOAL_HEADING_MODES)] = "fixed"


class SmoothingConfig(Record, frozen=True):
    key_prefix = "smoothing."

    enabled: bool = True


class MotionConfig(Record, frozen=True):
    key_prefix = "motion."

    max_speed: Annotated[float | None, _speed] = None
    max_reverse_speed: Annotated[float | None, _speed] = None
    max_acceleration: Annotated[float, _limit] = 0.5
    max_lateral_acceleration: Annotated[float, _limit] = 0.5
    max_yaw_rate: Annotated[float, _limit] = 1.0
    max_yaw_acceleration: Annotated[float, _limit] = 2.0
    max_curvature_rate: Annotated[float, _limit] = 1.0


class ExportConfig(Record, frozen=True):
    key_prefix = "export."

    spacing: Metres = 0.1


class Config(msgspec.Struct, frozen=True, kw_only=True):
    """Every setting of a Planner. It is immutable: `updated` makes a changed copy."""

    robot: RobotConfig = RobotConfig()
    costmap: CostmapConfig = CostmapConfig()
    search: SearchConfig = SearchConfig()
    smoothing: SmoothingConfig = SmoothingConfig()
    export: ExportConfig = ExportConfig()
    motion: MotionConfig = MotionConfig()

    def __post_init__(self) -> None:
        for name, default in zip(self.__struct_fields__, self.__struct_defaults__):
            if not isinstance(section := getattr(self, name), type(default)):
                raise InputError(
                    f"'{name}' must be a {type(default).__name__}, not a {type(section).__name__}; "
                    "or build the Config with Config.from_dict"
                )

    @classmethod
    def load(
        cls, path: StrPath, *later_paths: StrPath, overrides: Mapping[str, Any] | None = None, nav2_limits: bool = False
    ) -> Config:
        """Reads our configuration files, and Nav2's or move_base's parameter files.

        Args:
            path, later_paths: The files, in order. Each changes only what it gives.
            overrides: Settings by dotted key, as for `updated`, that count over all the files.
            nav2_limits: Whether to take the `motion` section from Nav2's `velocity_smoother`, which makes plans timed.

        Returns:
            The settings. What ROS files gave, and what they did not, is logged to the logger `planner`.

        Raises:
            InputError: A file is unreadable, empty or wrong, or ROS files are given and nothing has the robot's size.

        >>> Config.load("config/car.yaml", overrides={"robot.padding": 0.05}).robot.padding
        0.05
        """
        return ConfigFiles((path, *later_paths), nav2_limits).config(overrides or {})

    @classmethod
    def from_dict(cls, sections: Mapping[str, Any]) -> Config:
        """Builds settings from what a configuration file would hold.

        Args:
            sections: A mapping of keys for each section. What is left out takes its default.

        Returns:
            The settings.

        Raises:
            InputError: A section or key is unknown, or a value is wrong.

        >>> Config.from_dict({"robot": {"min_turning_radius": 0.5}}).algorithm
        'hybrid'
        """
        return cls().updated(cls._dotted(sections))

    @classmethod
    def _dotted(cls, sections: Mapping[str, Any]) -> dict[str, Any]:
        settings = {}
        for section, keys in values.mapping("the configuration", sections).items():
            if section not in cls.__struct_fields__:
                raise values.unknown_key(section, (*cls.__struct_fields__, *_KEYS))
            for name, value in values.mapping(f"'{section}'", {} if keys is None else keys).items():
                settings[f"{section}.{name}"] = value
        return settings

    def updated(self, settings: Mapping[str, Any]) -> Config:
        """Makes a copy with some settings changed.

        Args:
            settings: Values by dotted key. A `robot.radius` replaces a footprint.

        Returns:
            The copy.

        Raises:
            InputError: A key is unknown, a value is wrong, or both a radius and a footprint are given.

        >>> Config().updated({"robot.radius": 0.3}).robot.radius
        0.3
        """
        if "robot.radius" in settings:
            if settings.get("robot.footprint") is not None:
                raise InputError("give 'robot.radius' or 'robot.footprint', not both")
            settings = {**settings, "robot.footprint": None}
        sections = {name: msgspec.structs.asdict(getattr(self, name)) for name in self.__struct_fields__}
        for key, value in settings.items():
            if key not in _KEYS:
                raise values.unknown_key(key, _KEYS)
            section, name = key.split(".")
            sections[section][name] = value
        return Config(**{name: type(getattr(self, name))(**keys) for name, keys in sections.items()})

    @property
    def algorithm(self) -> str:
        """A key of `PLANNERS`, with `auto` decided."""
        if self.search.algorithm != "auto":
            return self.search.algorithm
        return "hybrid" if self.robot.footprint or self.robot.min_turning_radius else "astar"

    @property
    def planner(self) -> PlannerEntry:
        return planner_entry(self.algorithm, self.robot.holonomic)

    @property
    def planned_robot(self) -> RobotConfig:
        """The robot as its planner drives it: itself, or the circle round it, which turns on the spot."""
        return self.robot if self.planner.searches_headings else _as_disc(self.robot)

    @property
    def costmap_radius(self) -> float:
        """Cells with less clearance than this, in metres, are blocked."""
        return self.robot.padding + self.planned_robot.inscribed_radius


@lru_cache(maxsize=16)
def _as_disc(robot: RobotConfig) -> RobotConfig:
    return RobotConfig(radius=robot.circumscribed_radius, padding=robot.padding, reverse=robot.reverse)


class ConfigFiles:
    """Our configuration files and a ROS stack's parameter files, read in order. `namespace` is a node's own."""

    def __init__(self, paths: Sequence[StrPath], nav2_limits: bool = False, namespace: tuple[str, ...] = ()) -> None:
        only_ours = {*Config.__struct_fields__, *RobotConfig.__struct_fields__} - {"footprint"}
        self.stack, self._config = Stack(only_ours, nav2_limits, namespace), Config()
        self.ours: list[tuple[Source, Mapping[str, Any]]] = []
        self.overriding = Source(len(paths), "overrides")
        for source in map(Source._make, enumerate(paths)):
            with naming(source.path):
                content = read_bytes(source.path, limits.SETTINGS_BYTES)
                document = parse_yaml(content, SETTINGS_VALUES, as_ros=True)
                if document is None:
                    raise InputError("the file holds no settings")
                if not self.stack.add(document, source):
                    settings = Config._dotted(parse_yaml(content))  # again, because our files may not repeat a key
                    self._config = self._config.updated(settings)
                    self.ours.append((source, settings))
        if nav2_limits and not self.stack:
            raise InputError("Nav2's limits were asked for, but none of the files is a parameter file of Nav2")

    def config(self, overrides: Mapping[str, Any], reading: Reading | None = None, *, quietly: bool = False) -> Config:
        """`reading` is the stack's; by default that for its first planner."""
        config = self._config.updated(overrides)
        if not self.stack:
            return config
        ours = [*self.ours, (self.overriding, overrides)]
        return Config().updated(self.stack.settings(reading or self.stack.reading(), ours, quietly=quietly))


_KEYS = tuple(section.key_prefix + name for section in Config.__struct_defaults__ for name in section.__struct_fields__)
