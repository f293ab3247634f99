"""Feeds a node's sensors to its map, and detects one that has timed out."""

from __future__ import annotations

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from planner.base.arrays import Floats, Points
from planner.base.errors import InputError
from planner.core import Planner
from planner.ros.costmap_views import padded_outline
from planner.ros.frames import FrameError, Frames, Lookup
from planner.ros.live_map import LiveMap
from planner.ros.logs import log, warn_throttled
from planner.ros.messages import Message
from planner.ros.readings import Observation, Placement, joined, placement_of, reading_of
from planner.ros.sensor_layers import Sensor
from planner.ros.settings import NodeSettings
from planner.ros.voxel_decay import Decay, DecayingVoxels
from planner.sensing.areas import held_by
from planner.sensing.observations import VOXEL_METRES

_QUEUED = 5  # if they come faster than they can be applied, the oldest go
_MOST_PERSISTING = 200
_LEAST_PATIENCE_SECONDS = 0.3
_CURRENT_SECONDS, _LEAST_CURRENT_SECONDS = 5.0, 1.0
"""For so long a sensor's latest reading is what it sees now: without `observation_persistence`, and at least."""


class _Reading(NamedTuple):
    message: Message
    ros_seconds: float
    steady_seconds: float


@dataclass
class _Feed:
    sensor: Sensor
    queue: deque[_Reading] = field(default_factory=lambda: deque(maxlen=_QUEUED))
    waiting: list[_Reading] = field(default_factory=list)
    """For TF to reach their stamps."""
    received_seconds: float | None = None
    """When the latest usable reading came."""
    recent: deque[tuple[float, Observation]] = field(default_factory=lambda: deque(maxlen=_MOST_PERSISTING))
    """When the latest reading and those that persist were received, and their obstacles."""

    def current(self, now_seconds: float) -> deque[tuple[float, Observation]]:
        """`recent`, less the readings that have expired."""
        persistence = self.sensor.persistence_seconds
        of_latest = max(persistence or _CURRENT_SECONDS, _LEAST_CURRENT_SECONDS, self.sensor.timeout_seconds)
        while self.recent:
            if 0 <= now_seconds - self.recent[0][0] < (persistence if len(self.recent) > 1 else of_latest):
                break
            self.recent.popleft()
        return self.recent

    def silence(self, now_seconds: float) -> str:
        """Empty if it has sent a reading, and within any timeout."""
        topic, limit = self.sensor.topic, self.sensor.timeout_seconds
        if self.received_seconds is None:
            return f"no usable reading has come on '{topic}'"
        if not limit or (age := now_seconds - self.received_seconds) <= limit:
            return ""
        key = "no_readings_timeout" if self.sensor.data_type == "Range" else "expected_update_rate"
        return f"the last reading on '{topic}' is {age:.2f} s old, and its '{key}' is {limit:g}"


class Sensors:
    """`enqueue` never waits. Everything else takes the map's lock, and `apply_queued` must not be called with it."""

    def __init__(self, settings: NodeSettings, live: LiveMap, lookup: Lookup, clock: Callable[[], float]) -> None:
        self._live, self._lookup, self._clock = live, lookup, clock
        self._applying = threading.Lock()
        self._feeds: dict[tuple[str, str], _Feed] = {}
        self._voxels: dict[str, DecayingVoxels] = defaultdict(DecayingVoxels)
        """Of the layers that decay. The planners get their cells when the costs are read."""
        self.configure(settings)
        _warn_of_flattened_clouds(settings.layers.sensors)

    def configure(self, settings: NodeSettings) -> None:
        """A layer that is gone or disabled, or has changed its kind, takes its marks with it."""
        sensors = {(each.layer, each.name): each for each in settings.layers.sensors}
        with self._live.lock:
            gone = _layer_keys(feed.sensor for feed in self._feeds.values()) - _layer_keys(sensors.values())
            for layer, *_ in gone:
                self._voxels.pop(layer, None)
                self._live.edit(partial(Planner.clear_observations, layer=layer))
            old = {key: feed for key, feed in self._feeds.items() if not _layer_keys([feed.sensor]) & gone}
            self._feeds, self._settings = {key: old.get(key) or _Feed(each) for key, each in sensors.items()}, settings
            for key, sensor in sensors.items():
                self._feeds[key].sensor = sensor

    def enqueue(self, sensor: Sensor, message: Message) -> None:
        if feed := self._feeds.get((sensor.layer, sensor.name)):
            feed.queue.append(_Reading(message, self._clock(), time.monotonic()))

    @property
    def waits_for_transforms(self) -> bool:
        return any(feed.waiting for feed in self._feeds.values())

    def apply_queued(self) -> None:
        """Messages are read and thinned without the map's lock."""
        with self._applying:
            for key, feed in self._feeds.items() if self._live else ():
                frame, sensor = self._live.frame, feed.sensor
                for reading, placement in self._take_placed(feed, frame):
                    try:
                        rays, echoes = reading_of(reading.message, sensor, placement, self._live.layout)
                    except InputError as error:
                        _warn_of_dropping(sensor, error)
                        continue
                    if sensor.data_type == "Range" and not len(rays.ends) + len(echoes.ends):
                        continue  # as in Nav2, one that says nothing does not hold off the timeout
                    with self._live.lock:
                        if self._live.frame == frame and self._feeds.get(key) is feed:
                            self._apply(feed, reading, placement, rays, echoes)

    def stale_sensor(self) -> str:
        """Names a sensor that has been silent for longer than it may be; empty if there is none."""
        now = self._clock()
        with self._live.lock:
            for feed in self._feeds.values():
                sensor = feed.sensor
                if problem := feed.silence(now):
                    sharing = self._feeds_of(sensor.layer) if sensor.data_type == "Range" else [feed]
                    if sensor.timeout_seconds and all(each.silence(now) for each in sharing):
                        return problem
                    warn_throttled(sensor.topic, f"{problem}, so plans know nothing of what it sees")
        return ""

    def clear(self, within: Points | None, outside: Points | None, layers: Collection[str]) -> None:
        """What the sensors see now is marked again at once, so that the next plan is not blind."""
        inner, outer = (None if area is None else _table(area) for area in (within, outside))
        with self._live.lock:
            for layer in {key[0] for key in self._feeds if not layers or key[0] in layers}:
                self._live.edit(partial(Planner.clear_observations, within=inner, outside=outer, layer=layer))
                if voxels := self._voxels.get(layer):
                    places = voxels.places
                    is_kept = np.zeros(len(places), np.bool_) if within is None else ~held_by(within, places)
                    voxels.keep(np.flatnonzero(is_kept if outside is None else is_kept | held_by(outside, places)))
            self.mark_again()

    def mark_again(self) -> None:
        """Marks what the sensors see now."""
        with self._live.lock:
            now = self._clock()
            readings = [(*reading, feed.sensor) for feed in self._feeds.values() for reading in feed.current(now)]
            for seconds, obstacles, sensor in sorted(readings, key=lambda reading: reading[0]):
                if sensor.decay:
                    self._mark_voxels(sensor, obstacles, seconds)
                else:
                    self._observe(sensor, obstacles, seconds)
                    self._tell_time(sensor.layer)  # or a run of old readings would look like a restarted clock

    def forget_voxels(self) -> None:
        """For a map that has no marks."""
        with self._live.lock:
            self._voxels.clear()

    def forget_readings(self) -> None:
        """For a map in another frame, in which their points mean nothing."""
        with self._live.lock:
            for feed in self._feeds.values():
                feed.recent.clear()

    def follow_robot_and_clock(self) -> None:
        """Before the costs are read. The robot may have moved, and marks grown old, with no reading."""
        with self._live.lock:
            layers = {feed.sensor.layer: feed.sensor for feed in self._feeds.values()}
            for sensor in layers.values():
                if sensor.decay and self._live:
                    self._project_voxels(sensor)
                else:
                    self._clear_footprint(sensor)
            if layers:
                self._tell_time(min(layers))

    def _tell_time(self, layer: str) -> None:
        self._live.edit(lambda planner: planner.observe((0, 0), [], time=self._clock(), layer=layer))

    def _take_placed(self, feed: _Feed, frame: str) -> list[tuple[_Reading, Placement]]:
        """The readings that TF has reached. Of the rest the oldest waits too, or a slow TF would never reach any."""
        readings = feed.waiting + [feed.queue.popleft() for _ in range(len(feed.queue))]
        sensor, frames, placed, waiting = feed.sensor, Frames(self._lookup, frame, 0.0), [], []
        patience = max(self._settings.most_pose_age_seconds, _LEAST_PATIENCE_SECONDS)
        for reading in readings:
            try:
                placed.append((reading, placement_of(reading.message, sensor, frames)))
            except (FrameError, InputError) as error:
                if isinstance(error, FrameError) and time.monotonic() - reading.steady_seconds < patience:
                    waiting.append(reading)
                else:
                    _warn_of_dropping(sensor, error)
        feed.waiting = waiting[:1] + waiting[1:][-_QUEUED:]
        # A cloud takes long, and adds little to the next.
        return placed[-1:] if "Cloud" in sensor.data_type and not sensor.persistence_seconds else placed

    def _apply(
        self, feed: _Feed, reading: _Reading, placement: Placement, rays: Observation, echoes: Observation
    ) -> None:
        sensor, now, spared = feed.sensor, self._clock(), []
        obstacles = echoes.picked(np.flatnonzero(echoes.marks))
        feed.received_seconds = reading.ros_seconds
        feed.recent.append((reading.ros_seconds, obstacles))
        if sensor.decay:
            self._mark_voxels(sensor, obstacles, reading.ros_seconds)
            self._decay_voxels(sensor, sensor.decay, placement)
            return
        # No ray erases what another sensor of the layer still sees, or what persists.
        for other in self._feeds_of(sensor.layer):
            seen = [each for _, each in other.current(now)][: -1 if other is feed else None]
            spared += [each._replace(marks=~each.marks) for each in seen if len(rays.ends)]
        self._observe(sensor, joined([rays, echoes, *spared]), reading.ros_seconds)

    def _observe(self, sensor: Sensor, observation: Observation, seconds: float) -> None:
        starts, ends, marks = observation
        if (body := self._clear_footprint(sensor)) is not None:
            marks = marks.copy()
            marks[marks] = ~held_by(body, ends[marks, 0] + 1j * ends[marks, 1])
        options: dict[str, Any] = {
            "layer": sensor.layer,
            "voxel_height": sensor.voxel_m or VOXEL_METRES,
            "frees_unknown": sensor.frees_unknown,
            "denoise": sensor.denoising,
        }
        self._live.edit(lambda planner: planner.observe(starts, ends, marks, seconds, **options))

    def _mark_voxels(self, sensor: Sensor, obstacles: Observation, seconds: float) -> None:
        if len(obstacles.ends):
            self._voxels[sensor.layer].mark(obstacles.ends, seconds, self._live.layout, sensor.voxel_m or VOXEL_METRES)

    def _decay_voxels(self, sensor: Sensor, decay: Decay, placement: Placement) -> None:
        """What the layer's sensors see now stays. If none sees anything, all does: the robot would be blind."""
        now, voxels = self._clock(), self._voxels[sensor.layer]
        if sensor.frustum:
            voxels.add_view(sensor.name, sensor.frustum, placement.pose)
        marking = (feed for feed in self._feeds_of(sensor.layer) if feed.sensor.marks)
        if seen := [seconds for feed in marking for seconds, _ in feed.current(now)]:
            voxels.decay(decay, now, min(seen))

    def _project_voxels(self, sensor: Sensor) -> None:
        """The body clears only cells, so the voxels that it covers are obstacles again once it has left."""
        voxels = self._voxels[sensor.layer]
        if (lifetime := self._settings.config.costmap.mark_lifetime) is not None:
            voxels.expire(self._clock() - lifetime)
        points, seconds, has_lost_cells = voxels.project(self._live.layout)
        if has_lost_cells:
            self._live.edit(partial(Planner.clear_observations, layer=sensor.layer))
        self._observe(sensor, Observation(points, points, np.ones(len(points), np.bool_)), seconds)

    def _feeds_of(self, layer: str) -> list[_Feed]:
        return [feed for feed in self._feeds.values() if feed.sensor.layer == layer]

    def _clear_footprint(self, sensor: Sensor) -> Points | None:
        """Returns the body's outline, if the sensor's layer clears it and TF has the robot."""
        if not (sensor.clears_footprint and self._live):
            return None
        try:
            pose = Frames(self._lookup, self._live.frame, 0.0).robot(self._settings.robot_base_frame)
        except (FrameError, InputError):
            return None
        body = padded_outline(self._settings.config.robot, pose)
        if sensor.frees_unknown:
            self._live.edit(partial(Planner.observe_floor, polygon=_table(body), layer=sensor.layer))
        else:
            self._live.edit(partial(Planner.clear_observations, within=_table(body), layer=sensor.layer))
        return body


def _warn_of_flattened_clouds(sensors: Collection[Sensor]) -> None:
    flat = [each for each in sensors if each.voxel_m is None]
    swept = {each.layer for each in flat if each.clears and each.data_type == "LaserScan"}
    for cloud in flat:
        if cloud.marks and "Cloud" in cloud.data_type and cloud.layer in swept:
            log.warning(
                "a laser erases what '%s.%s' saw above or below it: set 'clearing' for every source that marks",
                cloud.layer,
                cloud.name,
            )


def _warn_of_dropping(sensor: Sensor, error: Exception) -> None:
    warn_throttled(f"dropped {sensor.topic}", f"dropped a reading on '{sensor.topic}': {error}")


def _layer_keys(sensors: Iterable[Sensor]) -> set[tuple[str, bool, bool]]:
    """Their layers, whether each is flat, and whether rays clear it."""
    return {(sensor.layer, sensor.voxel_m is None, sensor.decay is None) for sensor in sensors}


def _table(points: Points) -> Floats:
    return points.view(np.float64).reshape(-1, 2)
