"""What a stack's global costmap does, without ROS: it takes maps, sensors, filters and changes, and can be read."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from planner.base import limits, values
from planner.base.arrays import Points
from planner.base.deadline import Signal
from planner.base.errors import InputError, PlanningError
from planner.config.settings import Config
from planner.core import Planner
from planner.maps.map_file import load_map
from planner.maps.occupancy import OccupancyMap
from planner.maps.site import Site
from planner.ros.costmap_views import CostmapCopy, cost_at, looks_published, padded_outline
from planner.ros.filters import Filters
from planner.ros.frames import RETRY_SECONDS, FrameError, Frames, Lookup
from planner.ros.layers import StaticLayer
from planner.ros.live_map import LiveMap
from planner.ros.logs import log, warn_throttled
from planner.ros.messages import Message, frame_of, map_from_grid, patch_from_update, with_origin
from planner.ros.replies import Refusal, classified
from planner.ros.sensor_layers import Sensor
from planner.ros.sensors import Sensors
from planner.ros.settings import NodeSettings
from planner.ros.static_maps import Framed, StaticMaps, shows_same_place

_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


class CostmapService:
    """Takes ROS messages of either version, from any thread. `clock` gives ROS time in seconds.

    Building it loads `settings.site_file`, and `settings.map_file` as `file_map` if there is one.
    """

    def __init__(self, settings: NodeSettings, lookup: Lookup, clock: Callable[[], float] = time.time) -> None:
        self._lookup, self._live = lookup, LiveMap()
        self._take(settings)
        self._own_site = Site.load(settings.site_file) if settings.site_file else None
        self._maps = StaticMaps(settings, lookup)
        self.sensors = Sensors(settings, self._live, lookup, clock)
        self.filters = Filters(settings.layers.filters, self._own_site, lookup)
        self.file_map = load_map(settings.map_file) if settings.map_file else None
        if self.file_map is not None:
            self._take_map(settings.layers.statics[0], self.file_map.copy(), settings.global_frame)
        for sensor in settings.layers.sensors:
            if sensor.heights[1] <= sensor.heights[0]:
                log.warning("'%s.%s' sees next to nothing: raise its 'max_obstacle_height'", sensor.layer, sensor.name)

    def change(self, of_server: Mapping[str, Any], of_costmap: Mapping[str, Any]) -> None:
        """Sets parameters of the node and of its costmap, for every later request. An InputError changes nothing."""
        assert self.settings.parameters
        settings = self.settings.parameters.changed(of_server, of_costmap).settings(quietly=True)
        if "site" in of_server:
            self._own_site = Site.load(settings.site_file) if settings.site_file else None
        self._take(settings)
        with self._live.lock:
            self._maps.configure(settings)
        self.sensors.configure(settings)
        self.filters.configure(settings.layers.filters, self._own_site)

    def planners(self) -> list[Planner]:
        """Those that there are now: none before the first map."""
        return self._live.planners()

    def listen_on(self, map_topic: str) -> None:
        """Takes the full name of the topic that maps come on."""
        if map_topic.rpartition("/")[2] == "costmap":
            self._take_for_costmap()

    def set_map(self, grid: Message, layer: StaticLayer | None = None) -> None:
        """Takes a `nav_msgs/OccupancyGrid`, by default the first layer's. After a bad one, the last map stays."""
        layer = layer or self.settings.layers.statics[0]
        try:
            new = map_from_grid(grid)
            if not self._live.is_inflated and looks_published(new.data):
                self._take_for_costmap()
            self._take_map(layer, new, frame_of(grid) or self.settings.global_frame)
        except Exception as error:
            self._live.why_none = self._maps.refuse(layer, classified(error, "refused a map")[1])

    def update_map(self, update: Message, layer: StaticLayer | None = None) -> None:
        """Takes a `map_msgs/OccupancyGridUpdate`, which is how costmaps publish their changes."""
        try:
            if update.width and update.height:
                patch = patch_from_update(update)
                with self._live.lock:
                    if self._maps.patch(layer or self.settings.layers.statics[0], *patch):
                        self._live.edit(lambda planner: planner.update(*patch))
        except Exception as error:
            classified(error, "refused a map update")

    def observe(self, sensor: Sensor, message: Message) -> None:
        """Takes a scan, a cloud or a range. One that TF has not reached is applied with the next, or for a plan."""
        self.sensors.enqueue(sensor, message)
        self.apply_readings()

    def apply_readings(self) -> None:
        """After `sensors.enqueue`, for a caller that cannot wait."""
        try:
            self._follow_maps()
            self.sensors.apply_queued()
        except Exception as error:
            classified(error, "dropped a reading")

    def clear(
        self, side_m: float | None = None, around: Message = None, *, keep: bool = False, layers: Collection[str] = ()
    ) -> bool:
        """Forgets sensors' marks: all, or those in a square round a `geometry_msgs/PoseStamped` or else the robot.

        With `keep`, those outside the square. False if that cannot be done.
        """
        try:
            if unknown := set(layers) - {sensor.layer for sensor in self.settings.layers.sensors}:
                raise InputError(f"{sorted(unknown)} are not layers of sensors")
            square = None
            if side_m is not None:
                frames = self._frames(0.0)
                pose = frames.pose("the pose", around) if around else frames.robot(self.settings.robot_base_frame)
                square = complex(pose[0], pose[1]) + values.number("reset_distance", side_m, 0) * _SQUARE
            self.sensors.clear(None if keep else square, square if keep else None, layers)
        except Exception as error:
            classified(error, "cannot clear the costmap")
            return False
        return True

    def costmap(self) -> CostmapCopy | None:
        """None while there is no map."""
        with suppress(Refusal, FrameError), self._live.lock:
            costmap = self._planner().costmap
            return CostmapCopy(costmap.costs.copy(), costmap.map, self._live.frame)
        return None

    def costs_at(self, poses: Sequence[Message], *, of_body: bool) -> list[float] | None:
        """For `geometry_msgs/PoseStamped`s, which are in the map's frame if they name none. None on a failure."""
        try:
            if len(poses) > limits.WAYPOINTS:
                raise InputError(f"there are {len(poses):,} poses; the limit is {limits.WAYPOINTS:,}")
            frames, own = self._frames(0.0), self._live.frame
            places = [
                frames.poses("a pose", [each.pose], frame_of(each) or own, each.header.stamp)[0] for each in poses
            ]
            with self._live.lock:
                costmap = self._planner().costmap
                return [cost_at(costmap, pose, of_body=of_body) for pose in places]
        except Exception as error:
            classified(error, "cannot read costs")
            return None

    @property
    def frame(self) -> str:
        """The map's. Raises a Refusal or a FrameError while there is none."""
        self._follow_maps()
        return self._live.frame

    def footprint(self, stamp: Message | None = None) -> tuple[Points, str] | None:
        """The padded body's corners at a stamp, or else the latest, and their frame. None while that is not known."""
        with suppress(Refusal, FrameError):
            pose = self._frames(0.0).robot(self.settings.robot_base_frame, stamp)
            return padded_outline(self.settings.config.robot, pose), self._live.frame
        return None

    def binary_states(self) -> dict[str, bool]:
        """Those of the binary filters, by topic. It is empty while the robot's place is not known."""
        with suppress(Refusal, FrameError):
            x, y, _ = self._frames(0.0).robot(self.settings.robot_base_frame)
            return self.filters.binary_states(complex(x, y), self._live.frame)
        return {}

    def _take(self, settings: NodeSettings) -> None:
        self._live.configs = [choice.config for choice in settings.planners.values()]
        self._live.spacing, self.settings = settings.spacing, settings

    def _wait_until_current(self, seconds: float, cancel: Signal | None = None) -> None:
        give_up_at = time.monotonic() + seconds
        while True:
            self._follow_maps()
            self.sensors.apply_queued()
            if not (problem := self._why_stale()):
                return
            if cancel and cancel.is_set():
                raise PlanningError("cancelled")
            if time.monotonic() >= give_up_at:
                raise Refusal("stale", problem)
            time.sleep(RETRY_SECONDS)

    def _why_stale(self) -> str:
        return self._maps.problem or self.sensors.stale_sensor() or self.filters.missing_mask()

    def _frames(self, timeout_seconds: float) -> Frames:
        return Frames(self._lookup, self.frame, timeout_seconds)

    def _planner(self, config: Config | None = None) -> Planner:
        with self._live.lock:
            self._follow_maps()
            self._live.site = self.filters.site(self._live.frame)
            self.sensors.follow_robot_and_clock()
            return self._live.planner(config)

    def _take_for_costmap(self) -> None:
        """Not among other maps, whose walls would be left without inflation."""
        if self.settings.detects_costmaps and len(self.settings.layers.statics) == 1 and not self._live.is_inflated:
            self._live.is_inflated = True
            log.info("the map is a published costmap, so it is not inflated again")

    def _take_map(self, layer: StaticLayer, new: OccupancyMap, frame: str) -> None:
        if yaw := new.origin[2]:
            remark = f"the map's origin has a yaw of {yaw:g}, which"
            if not self.settings.is_from_stack:
                warn_throttled("yaw", f"{remark} plans honour and AMCL ignores; if you use AMCL, set it to 0")
            else:
                warn_throttled("yaw", f"{remark} the stack's localiser ignores")
                new = with_origin(new, (*new.origin[:2], 0.0))
        with self._live.lock:
            self._maps.take(layer, Framed(new, frame))
            self._follow_maps()

    def _follow_maps(self) -> None:
        """Gives the planners what the static layers now show, and moves a rolling window after the robot."""
        try:
            if self._maps.is_due():
                with self._live.lock:
                    if self._maps.is_due():  # another thread may have been first
                        self._maps.hand_over(self._adopt)
        except (Refusal, FrameError) as error:
            self._live.why_none = error

    def _adopt(self, new: OccupancyMap, frame: str) -> None:
        live, extent = self._live, self.settings.layers.extent
        if live and live.frame == frame and (extent or live.layout.has_same_grid(new) or self._keeps_marks_on(new)):
            has_moved = not live.layout.has_same_grid(new)
            live.move_to(new)
            if not has_moved:
                return
        else:  # it may be of another floor, so old marks go, as in the stack's own costmap
            if live and live.frame != frame:
                self.sensors.forget_readings()
            live.replace_map(new, frame)
            self.sensors.forget_voxels()
        self.sensors.mark_again()

    def _keeps_marks_on(self, new: OccupancyMap) -> bool:
        """SLAM resizes its map as the robot explores, and the obstacles out of sight are still there."""
        return bool(self.settings.layers.sensors) and shows_same_place(self._live.layout, new)
