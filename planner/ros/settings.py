"""A node's ROS parameters and its stack's files, checked."""

from __future__ import annotations

import copy
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import SETTINGS_VALUES, naming, parse_yaml, read_bytes
from planner.config.ros_params import nav2
from planner.config.ros_params.known_keys import HARMLESS, HONOURED, other_keys
from planner.config.ros_params.parameters import Parameters, Source, leaves, name, names
from planner.config.ros_params.stack import Stack
from planner.config.settings import Config, ConfigFiles
from planner.ros.layers import Layers, layers_of, unread_keys
from planner.ros.logs import log

_BODY_KEYS = {"robot_radius": "robot.radius", "footprint": "robot.footprint", "footprint_padding": "robot.padding"}
_OUR_BODY = {"robot.radius", "robot.footprint"}
_OWN_PARAMETERS = {
    *Config.__struct_fields__,
    *("config", "map_file", "site", "skip_layers", "nav2_limits", "planner_plugins", "autostart_node"),
    *("robot_base_frame", "transform_timeout", "transform_tolerance", "odom_topic", "use_sim_time"),
}
_LAYERS_KEY = re.compile(r"^global_costmap\.|^(plugins|filters)$|^\w+_layer\.|observation_sources$")
_ODOM_NODES = ("controller_server", "bt_navigator", "velocity_smoother")
_NAV2_POSE_AGE_SECONDS = 3.0  # Nav2 takes a pose of any age, and under SLAM it is often half a second old
_GIVEN = "the node's parameters"
_seconds = partial(values.number, least=0, most=3600)
_hertz = partial(values.number, least=0)


class PlannerChoice(NamedTuple):
    """What a `planner_id` stands for."""

    config: Config
    replaced_kind: str = ""
    """The class of Nav2's planner, in lower case."""
    keeps_goal_yaw: bool = True
    keeps_via_yaws: bool = True
    """A grid planner ignores them, so its clients leave the default quaternion there."""
    may_reverse: bool = True
    """False if the stack's controller cannot follow a plan that does."""


class Spacing(NamedTuple):
    """The most between two poses of a path."""

    cells: float = 1.0
    most_m: float = 0.05
    """MPPI aligns to a path only if 20 poses lie within its horizon, which is 1.4 m as shipped."""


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
    most_pose_age_seconds: float = 0.3
    odom_topic: str = "odom"
    costmap_update_timeout: float = 1.0
    publish_frequency: float = 1.0
    always_send_full_costmap: bool = False
    has_stamped_footprint: bool = False
    allows_partial_plans: bool = False
    layers: Layers = field(default_factory=Layers)
    is_from_stack: bool = False
    detects_costmaps: bool = True
    """False if the user has said whether the map is already inflated."""
    spacing: Spacing | None = None
    """That of the replaced Nav2 planners, if the user has not given one."""
    parameters: NodeParameters | None = field(default=None, compare=False, repr=False)

    @property
    def config(self) -> Config:
        """The first planner's, which is also that of the published costmap."""
        return next(iter(self.planners.values())).config

    @property
    def needs_odometry(self) -> bool:
        is_timed = any(choice.config.motion.max_speed is not None for choice in self.planners.values())
        return is_timed or self.layers.lookahead is not None

    @classmethod
    def from_parameters(
        cls,
        parameters: Mapping[str, Any],
        launch_files: Sequence[str] = (),
        namespace: str = "",
        is_ros1: bool = False,
        inherited: Mapping[str, Any] | None = None,
    ) -> NodeSettings:
        """Takes nested keys (ROS 1) or dotted ones (ROS 2). Other names are ignored, since Nav2's files have many.

        `launch_files` are those that ROS 2 was given with `--params-file`. `inherited` is the body that ROS 1 has in
        the namespaces above the node, where move_base's costmap looks too.
        """
        dotted = {".".join(path): value for path, value in leaves(parameters) if not isinstance(value, Mapping)}
        return NodeParameters(dotted, launch_files, namespace, is_ros1, inherited).settings()


class NodeParameters:
    """What a node's settings come from. The files are read once, so later changes do not depend on the disk."""

    def __init__(
        self,
        given: dict[str, Any],
        launch_files: Sequence[str],
        namespace: str,
        is_ros1: bool,
        inherited: Mapping[str, Any] | None = None,
    ) -> None:
        self._given, self._is_ros1 = given, is_ros1
        files = given.get("config", "")
        paths = [
            path for path in (files if isinstance(files, list | tuple) else [files]) if values.text("config", path)
        ]
        if any(_describes_costmap(path, by_body=not paths) for path in launch_files):
            paths = [*launch_files, *paths]
        nav2_limits = values.flag("nav2_limits", given.get("nav2_limits", False))
        if nav2_limits and not paths:
            raise InputError("'nav2_limits' needs Nav2's parameter file as 'config'")
        self._files = ConfigFiles(paths, nav2_limits, tuple(filter(None, namespace.split("/"))))
        self._of_costmap = self._take_stacks_parameters()
        for key, value in (inherited or {}).items():
            if not (self._files.stack.parameters["global_costmap"][key] or self._our_keys() & _OUR_BODY):
                self._of_costmap.setdefault(key, value)

    def in_files(self, node: str) -> dict[str, Any]:
        return self._files.stack.parameters[node].dotted()

    @property
    def of_costmap(self) -> dict[str, Any]:
        return self.in_files("global_costmap") | self._of_costmap

    def changed(self, of_server: Mapping[str, Any], of_costmap: Mapping[str, Any]) -> NodeParameters:
        """A copy after some of the node's own parameters, or its costmap's, were set."""
        twin = copy.copy(self)
        twin._given, twin._of_costmap = dict(self._given), dict(self._of_costmap)
        if of_server.keys() & _OUR_BODY:  # the body that was set last counts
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
        pose_age = tolerance if self._is_ros1 else max(tolerance, _NAV2_POSE_AGE_SECONDS)
        planners = self._stacks_planners(files, overrides, quietly) if stack else self._own_planners(files, overrides)
        map_file = values.text("map_file", given.get("map_file", ""))
        layers = layers_of(stack, skipped, is_ros1=self._is_ros1, has_map_file=bool(map_file)) if stack else Layers()
        if not quietly:
            self._warn_of_body(next(iter(planners.values())).config)
            self._warn_of_keys(stack, layers, skipped)
        users = [costmap[each.name] for each in layers.filters] + [stack.parameters[node] for node in _ODOM_NODES]
        stacks_odom = next(filter(None, (keys["odom_topic"].read(values.text, "") for keys in users)), "")
        return NodeSettings(
            planners,
            map_file,
            values.text("site", given.get("site", "")),
            costmap["global_frame"].read(name, default.global_frame).lstrip("/"),
            (base_frame or costmap["robot_base_frame"].read(name, default.robot_base_frame)).lstrip("/"),
            values.number("transform_timeout", given.get("transform_timeout", default.transform_timeout), 0, 60),
            _seconds("transform_tolerance", given.get("transform_tolerance", tolerance)),
            _seconds("transform_tolerance", given.get("transform_tolerance", pose_age)),
            values.text("odom_topic", given.get("odom_topic", "")) or stacks_odom or default.odom_topic,
            server["costmap_update_timeout"].read(_seconds, default.costmap_update_timeout),
            costmap["publish_frequency"].read(_hertz, default.publish_frequency),
            costmap["always_send_full_costmap"].read(values.flag, False),
            costmap["subscribe_to_stamped_footprint"].read(values.flag, False),
            server["allow_partial_planning"].read(values.flag, False),
            layers,
            bool(stack),
            "costmap.already_inflated" not in self._our_keys(),
            _spacing(stack) if stack and stack.is_nav2 and "export.spacing" not in self._our_keys() else None,
            self,
        )

    def _take_stacks_parameters(self) -> dict[str, Any]:
        """In a stack, a process's own parameters reach its costmap too. Returns those that count over the files'."""
        stack, in_files = self._files.stack, self._files.stack.parameters["planner_server"]
        theirs = {
            key: value
            for key, value in self._given.items()
            if key.partition(".")[0] not in _OWN_PARAMETERS and in_files[key].raw != value
        }
        if not self._is_ros1:
            theirs = {key.removeprefix("global_costmap."): value for key, value in theirs.items()}
        if self._given.keys() & _OUR_BODY:
            theirs = {key: value for key, value in theirs.items() if key not in ("robot_radius", "footprint")}
        has_layers, source = any(map(_LAYERS_KEY.search, theirs)), Source(self._files.overriding.position, _GIVEN)
        with naming(_GIVEN):
            if self._is_ros1 and (has_layers or (stack and not stack.is_nav2)):
                stack.add({key.replace(".", "/"): value for key, value in theirs.items()}, source)
                return {}
            if has_layers and not stack:
                stack.add({"global_costmap": {"ros__parameters": theirs}}, source)
        return theirs

    def _our_keys(self) -> set[str]:
        return {key for keys in (self._given, *(keys for _, keys in self._files.ours)) for key in keys}

    def _warn_of_body(self, config: Config) -> None:
        has_radius = "robot_radius" in self._of_costmap
        if config.robot.footprint and has_radius:
            log.warning("'robot_radius' is unused, because there is a 'footprint'; set that to '[]' for a disc")
        elif not (config.robot.footprint or has_radius or self._files.stack or "robot.radius" in self._our_keys()):
            log.warning(
                "no size was given for the robot, so plans are for a disc of %g m; "
                "set 'robot.radius' or 'robot.footprint', or give a file as 'config'",
                config.robot.radius,
            )

    def _warn_of_keys(self, stack: Stack, layers: Layers, skipped: list[str]) -> None:
        if not (stack and stack.is_nav2):
            return
        server, costmap = stack.parameters["planner_server"], stack.parameters["global_costmap"]
        keys = other_keys("server", server, {*_OWN_PARAMETERS, *self._of_costmap})
        keys += [f"{each}.{key}" for each in nav2.planner_ids(server) for key in stack.reading(each).unread_keys]
        keys += other_keys("costmap", costmap, {*HONOURED["server"].split(), *HARMLESS["server"].split()})
        if keys := [*keys, *unread_keys(stack, layers, skipped)]:
            log.warning("these parameters have no effect here: %s", ", ".join(dict.fromkeys(keys)))

    def _files_with_changes(self) -> ConfigFiles:
        files = copy.copy(self._files)
        files.stack = copy.copy(files.stack)
        files.stack.parameters = parameters = copy.deepcopy(files.stack.parameters)
        source = Source(files.overriding.position + 1, _GIVEN)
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
            # A node applies the layers or refuses to start, and warns of all unread keys at once.
            reading.unapplied_layers, reading.unapplied_filters, reading.unread_keys = [], [], []
            plugin = server[planner_id] if files.stack.is_nav2 else Parameters()
            planners[planner_id] = PlannerChoice(
                files.config(overrides, reading, quietly=quietly),
                reading.planner_kind,
                not plugin["use_final_approach_orientation"].read(values.flag, False),
                not reading.has_grid_planner,
                reading.controller_may_reverse or "robot.reverse" in self._our_keys(),
            )
        return planners


def _spacing(stack: Stack) -> Spacing:
    """Smac's planners with headings step at least a cell's diagonal. Every further pose takes time to send."""
    readings = [stack.reading(each) for each in nav2.planner_ids(stack.parameters["planner_server"])]
    if any(each.has_grid_planner or "smac" not in each.planner_kind for each in readings):
        return Spacing()
    return Spacing(math.sqrt(2)) if readings[0].controller_counts_poses else Spacing(math.sqrt(2), math.inf)


def costmap_arguments(argv: Sequence[str]) -> dict[str, Any]:
    """What a ROS 2 command line sets with `-p`, for all nodes of the process or for the global costmap.

    The keys begin with `global_costmap.`, as they do among a ROS 1 node's parameters.
    """
    found = {}
    for option, rule in itertools.pairwise(argv):
        target, _, value = rule.partition(":=")
        node, _, key = target.rpartition(":")
        is_ours = key.partition(".")[0] in _OWN_PARAMETERS
        if option in ("-p", "--param") and (node.endswith("global_costmap") if node else not is_ours):
            with naming(f"{option} {target}"):
                found[f"global_costmap.{key}"] = parse_yaml(value, SETTINGS_VALUES, as_ros=True)
    return found


def _describes_costmap(path: str, *, by_body: bool) -> bool:
    """A launch file also passes a node's own few parameters as a file. Beside a `config`, they count over it."""
    with naming(path):
        document = parse_yaml(read_bytes(path, limits.SETTINGS_BYTES), SETTINGS_VALUES, as_ros=True)
        return any(
            "global_costmap" in "/".join(keys)
            or (by_body and keys[-2:] in [("ros__parameters", key) for key in _BODY_KEYS])
            for keys, _ in leaves(document)
        )
