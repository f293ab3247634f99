"""Feeds a node's sensors to its map, and knows when one has fallen silent."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Points
from planner.base.errors import InputError
from planner.core import Planner
from planner.ros.costmap_views import padded_outline
from planner.ros.frames import FrameError, Frames, Lookup
from planner.ros.layers import Sensor
from planner.ros.live_map import LiveMap
from planner.ros.logs import warn_at_times
from planner.ros.messages import Message
from planner.ros.readings import Sighting, reading_of
from planner.ros.settings import NodeSettings
from planner.sensing.marking import held_by

_QUEUED = 5  # if they come faster than they can be applied, the oldest go
_MOST_PERSISTING = 200
_LEAST_PATIENCE_SECONDS = 0.3
_NOWHERE = np.empty(0, np.complex128)


class _Heard(NamedTuple):
    message: Message
    ros_seconds: float
    steady_seconds: float


@dataclass
class _Feed:
    sensor: Sensor
    queue: deque[_Heard] = field(default_factory=lambda: deque(maxlen=_QUEUED))
    waiting: _Heard | None = None
    """For TF to reach its stamp."""
    recent: deque[tuple[float, Points]] = field(default_factory=lambda: deque(maxlen=_MOST_PERSISTING))
    """When the latest reading and those that persist were heard, and their obstacles."""


class Sensors:
    """`hear` never waits. Everything else takes the map's lock."""

    def __init__(self, settings: NodeSettings, live: LiveMap, lookup: Lookup, clock: Callable[[], float]) -> None:
        self._live, self._lookup, self._clock = live, lookup, clock
        self._feeds: dict[tuple[str, str], _Feed] = {}
        self.configure(settings)

    def configure(self, settings: NodeSettings) -> None:
        """A layer that is gone, or disabled, takes its marks with it."""
        old, self._settings = self._feeds, settings
        feeds = {(each.layer, each.name): each for each in settings.layers.sensors}
        self._feeds = {key: old.get(key) or _Feed(sensor) for key, sensor in feeds.items()}
        for key, sensor in feeds.items():
            self._feeds[key].sensor = sensor
        for layer in {key[0] for key in old} - {key[0] for key in feeds}:
            self._live.edit(partial(Planner.clear_observations, layer=layer))

    def hear(self, sensor: Sensor, message: Message) -> None:
        if feed := self._feeds.get((sensor.layer, sensor.name)):
            feed.queue.append(_Heard(message, self._clock(), time.monotonic()))

    def apply_heard(self) -> None:
        for feed in self._feeds.values():
            for _ in range(_QUEUED + 1):
                with self._live.lock:
                    if not (self._live and self._apply_next(feed)):
                        break

    def silence(self) -> str:
        """Names a sensor that has been silent for longer than it may be; empty if there is none."""
        now = self._clock()
        with self._live.lock:
            for feed in self._feeds.values():
                topic, limit = feed.sensor.topic, feed.sensor.silence_seconds
                if not feed.recent:
                    if limit:
                        return f"no usable reading has come on '{topic}'"
                    warn_at_times(topic, f"no usable reading has come on '{topic}', so plans know nothing of it")
                elif limit and (age := now - feed.recent[-1][0]) > limit:
                    return (
                        f"the last reading on '{topic}' is {age:.2f} s old, and its 'expected_update_rate' is {limit:g}"
                    )
        return ""

    def clear(self, within: Points | None, outside: Points | None, layers: Collection[str]) -> None:
        """What the sensors see now is marked again at once, so that the next plan is not blind."""
        inner, outer = (None if area is None else _table(area) for area in (within, outside))
        with self._live.lock:
            for layer in {key[0] for key in self._feeds if not layers or key[0] in layers}:
                self._live.edit(partial(Planner.clear_observations, within=inner, outside=outer, layer=layer))
                self._observe(layer, Sighting(_NOWHERE, _NOWHERE, _NOWHERE))

    def _apply_next(self, feed: _Feed) -> bool:
        """False if there is none that can be applied yet."""
        if not (heard := feed.waiting or (feed.queue.popleft() if feed.queue else None)):
            return False
        sensor, feed.waiting = feed.sensor, None
        try:
            reading = reading_of(heard.message, sensor, Frames(self._lookup, self._live.frame, 0.0))
        except (FrameError, InputError) as error:
            patience = max(self._settings.transform_tolerance, _LEAST_PATIENCE_SECONDS)
            if isinstance(error, FrameError) and time.monotonic() - heard.steady_seconds < patience:
                feed.waiting = heard
                return False
            warn_at_times(f"dropped {sensor.topic}", f"dropped a reading on '{sensor.topic}': {error}")
            return True
        while feed.recent and not 0 <= heard.ros_seconds - feed.recent[0][0] < sensor.persistence_seconds:
            feed.recent.popleft()
        feed.recent.append((heard.ros_seconds, reading.obstacles))
        self._observe(sensor.layer, reading)
        return True

    def _observe(self, layer: str, reading: Sighting) -> None:
        """No ray erases what another sensor of the layer still sees, or what persists."""
        feeds = [feed for feed in self._feeds.values() if feed.sensor.layer == layer]
        obstacles = np.concatenate([_NOWHERE, *(seen for feed in feeds for _, seen in feed.recent)])
        if feeds and feeds[0].sensor.clears_footprint and self._live:
            with suppress(FrameError):
                pose = Frames(self._lookup, self._live.frame, 0.0).robot(self._settings.robot_base_frame)
                body = padded_outline(self._settings.config.robot, pose)
                obstacles = obstacles[~held_by(body, obstacles)]
                self._live.edit(partial(Planner.clear_observations, within=_table(body), layer=layer))
        starts, ends = (_table(np.concatenate((rays, obstacles))) for rays in (reading.ray_starts, reading.ray_ends))
        marks = np.arange(len(ends)) >= len(reading.ray_ends)
        self._live.edit(lambda planner: planner.observe(starts, ends, marks, layer=layer))


def _table(points: Points) -> Floats:
    return points.view(np.float64).reshape(-1, 2)
