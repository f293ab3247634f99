"""A node's ROS parameters and its stack's files, checked."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import SETTINGS_VALUES, naming, parse_yaml, read_bytes
from planner.config.ros_params import nav2
from planner.config.ros_params.parameters import Parameters, Source, leaves, name, names
from planner.config.settings import Config, ConfigFiles
from planner.ros.layers import Layers, layers_of

_BODY_KEYS = {"robot_radius": "robot.radius", "footprint": "robot.footprint", "footprint_padding": "robot.padding"}
_seconds = partial(values.number, least=0, most=3600)
_hertz = partial(values.number, least=0)


class PlannerChoice(NamedTuple):
    """What a `planner_id` stands for."""

    config: Config
    replaced_kind: str = ""
    """The class of Nav2's planner, in lower case."""
    keeps_goal_yaw: bool = True


@dataclass(frozen=True)
class NodeSettings:
    """docs/ros.md says what each one does."""

    planners: Mapping[str, PlannerChoice] = field(default_factory=lambda: {"GridBased": PlannerChoice(Config())})
    map_file: str = ""
    site_file: str = ""
    global_frame: str = "map"
    robot_base_frame: str = "base_link"
    transform_timeout: float = 0.3
    transform_tolerance: float = 0.3
    costmap_update_timeout: float = 1.0
    publish_frequency: float = 1.0
    always_send_full_costmap: bool = False
    layers: Layers = field(default_factory=Layers)
    is_from_stack: bool = False
    detects_costmaps: bool = True
    """False if the user has said whether the map is already inflated."""
    parameters: NodeParameters | None = field(default=None, compare=False, repr=False)

    @property
    def config(self) -> Config:
        """The first planner's, which is also that of the published costmap."""
        return next(iter(self.planners.values())).config

    @classmethod
    def from_parameters(
        cls, parameters: Mapping[str, Any], launch_files: Sequence[str] = (), namespace: str = "", is_ros1: bool = False
    ) -> NodeSettings:
        """Takes nested keys (ROS 1) or dotted ones (ROS 2). Other names are ignored, since Nav2's files have many.

        `launch_files` are those that ROS 2 was given with `--params-file`.
        """
        return NodeParameters(dict(_dotted(parameters)), launch_files, namespace, is_ros1).settings()


class NodeParameters:
    """What a node's settings come from. The files are read once, so later changes do not depend on the disk."""

    def __init__(self, given: dict[str, Any], launch_files: Sequence[str], namespace: str, is_ros1: bool) -> None:
        self._given, self._is_ros1 = given, is_ros1
        self._of_costmap: dict[str, Any] = {}
        files = given.get("config", "")
        paths = [
            path for path in (files if isinstance(files, list | tuple) else [files]) if values.text("config", path)
        ]
        if any(map(_describes_costmap, launch_files)):
            paths = [*launch_files, *paths]
        nav2_limits = values.flag("nav2_limits", given.get("nav2_limits", False))
        if nav2_limits and not paths:
            raise InputError("'nav2_limits' needs Nav2's parameter file as 'config'")
        self._files = ConfigFiles(paths, nav2_limits, tuple(filter(None, namespace.split("/"))))

    def in_files(self, node: str) -> dict[str, Any]:
        return self._files.stack.parameters[node].dotted()

    def changed(self, of_server: Mapping[str, Any], of_costmap: Mapping[str, Any]) -> NodeParameters:
        """A copy after some of the node's own parameters, or its costmap's, were set."""
        twin = copy.copy(self)
        twin._given, twin._of_costmap = dict(self._given), dict(self._of_costmap)
        if of_server.keys() & {"robot.radius", "robot.footprint"}:  # the last word on the body counts
            for key in "robot_radius", "footprint":
                twin._of_costmap.pop(key, None)
                twin._given.pop(_BODY_KEYS[key], None)
        if "robot.padding" in of_server:
            twin._of_costmap.pop("footprint_padding", None)
        twin._given |= of_server
        twin._of_costmap |= of_costmap
        return twin

    def settings(self, *, quietly: bool = False) -> NodeSettings:
        files, given = self._files_with_changes(), self._given
        stack, default = files.stack, NodeSettings()
        server, costmap = stack.parameters["planner_server"], stack.parameters["global_costmap"]
        overrides = {key: value for key, value in given.items() if key.partition(".")[0] in Config.__struct_fields__}
        skipped = given.get("skip_layers", [])
        skipped = names("skip_layers", skipped.replace(",", " ").split() if isinstance(skipped, str) else skipped)
        base_frame = values.text("robot_base_frame", given.get("robot_base_frame", ""))
        tolerance = costmap["transform_tolerance"].read(_seconds, default.transform_tolerance)
        return NodeSettings(
            self._stacks_planners(files, overrides, quietly) if stack else self._own_planners(files, overrides),
            values.text("map_file", given.get("map_file", "")),
            values.text("site", given.get("site", "")),
            costmap["global_frame"].read(name, default.global_frame).lstrip("/"),
            (base_frame or costmap["robot_base_frame"].read(name, default.robot_base_frame)).lstrip("/"),
            values.number("transform_timeout", given.get("transform_timeout", default.transform_timeout), 0, 60),
            _seconds("transform_tolerance", given.get("transform_tolerance", tolerance)),
            server["costmap_update_timeout"].read(_seconds, default.costmap_update_timeout),
            costmap["publish_frequency"].read(_hertz, default.publish_frequency),
            costmap["always_send_full_costmap"].read(values.flag, False),
            layers_of(stack, skipped, is_ros1=self._is_ros1) if stack else Layers(),
            bool(stack),
            not any("costmap.already_inflated" in keys for keys in (overrides, *(keys for _, keys in files.ours))),
            self,
        )

    def _files_with_changes(self) -> ConfigFiles:
        files = copy.copy(self._files)
        files.stack = copy.copy(files.stack)
        files.stack.parameters = parameters = copy.deepcopy(files.stack.parameters)
        source = Source(files.overriding.position + 1, "the node's parameters")
        for node, changes in ("planner_server", self._given), ("global_costmap", self._of_costmap):
            for key, raw in changes.items():
                if parameters[node][key].raw != raw or node == "global_costmap":
                    parameters.put((node, *key.split(".")), raw, source)
        return files

    def _own_planners(self, files: ConfigFiles, overrides: Mapping[str, Any]) -> dict[str, PlannerChoice]:
        ids = self._given.get("planner_plugins", ["GridBased"])
        if not isinstance(ids, list | tuple):
            raise InputError(f"'planner_plugins' must be a list of names, not {shown(ids)}")
        config = files.config(overrides)
        for key, ours in _BODY_KEYS.items():
            if key in self._of_costmap:
                value = self._of_costmap[key]
                config = config.updated({ours: None if value in ("", "[]") else value})
        return dict.fromkeys(names("planner_plugins", list(ids)) or ["GridBased"], PlannerChoice(config))

    def _stacks_planners(
        self, files: ConfigFiles, overrides: Mapping[str, Any], quietly: bool
    ) -> dict[str, PlannerChoice]:
        server, planners = files.stack.parameters["planner_server"], {}
        for planner_id in nav2.planner_ids(server):
            reading = files.stack.reading(planner_id)
            reading.unapplied_layers, reading.unapplied_filters = [], []  # a node applies them, or refuses to start
            plugin = server[planner_id] if files.stack.is_nav2 else Parameters()
            planners[planner_id] = PlannerChoice(
                files.config(overrides, reading, quietly=quietly),
                reading.planner_kind,
                not plugin["use_final_approach_orientation"].read(values.flag, False),
            )
        return planners


def _describes_costmap(path: str) -> bool:
    """A launch file also passes a node's own few parameters as a file."""
    with naming(path):
        document = parse_yaml(read_bytes(path, limits.SETTINGS_BYTES), SETTINGS_VALUES, as_ros=True)
        return any(
            "global_costmap" in "/".join(keys) or keys[-2:] in [("ros__parameters", key) for key in _BODY_KEYS]
            for keys, _ in leaves(document)
        )


def _dotted(parameters: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in parameters.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
