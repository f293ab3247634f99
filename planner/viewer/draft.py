"""All that the page edits, as one immutable value, which makes undo a list of them."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from planner import Config, InputError
from planner.base import values
from planner.base.errors import shown
from planner.maps.site import Place
from planner.maps.site_parts import Station, Zone, read_name, read_station, read_zone

Role = Literal["start", "via", "goal"]
_ROLES: tuple[Role, ...] = ("start", "via", "goal")
_LONGEST_NAME = 100  # YAML allows a key 1,024 characters, and an escape takes up to ten

new_key = itertools.count(1).__next__
"""An item keeps its key when it is moved or renamed. Later items have higher keys."""


@dataclass(frozen=True)
class Stop:
    role: Role
    x: float
    y: float
    yaw: float | None = None
    station: int | None = None
    """The key of the station that it stands on, and follows."""


Part = Station | Zone
Parts = Mapping[int, Part]
Item = Stop | Part
Kind = TypeVar("Kind", bound=Item)


@dataclass(frozen=True)
class Draft:
    config: Config
    items: Mapping[int, Item] = field(default_factory=dict)
    approach_m: float | None = None
    unnamed: frozenset[int] = frozenset()
    """The keys of the zones that have no name in the file, and so are called by their place in its list."""

    @property
    def parts(self) -> dict[int, Part]:
        """What the site file holds."""
        return {key: item for key, item in self.items.items() if not isinstance(item, Stop)}

    @property
    def stops(self) -> dict[int, Stop]:
        """In the order in which they are driven."""
        return dict(sorted(of_kind(self.items, Stop).items(), key=lambda entry: _ROLES.index(entry[1].role)))

    @property
    def places(self) -> tuple[Place, ...]:
        """The start, the via points and the goal; none until both ends are placed."""
        if self.key_of("start") is None or self.key_of("goal") is None:
            return ()
        return tuple(self.station_of(stop) or _pose(stop) for stop in self.stops.values())

    def key_of(self, role: Role) -> int | None:
        return next((key for key, stop in self.stops.items() if stop.role == role), None)

    def station_of(self, stop: Stop) -> Station | None:
        station = self.items.get(stop.station or 0)
        return station if isinstance(station, Station) else None

    def unused_name(self, word: str) -> str:
        taken = {part.name for part in self.parts.values()}
        return next(name for number in itertools.count(1) if (name := f"{word} {number}") not in taken)

    def with_item(self, key: int, item: Item) -> Draft:
        """Adds or replaces one. Its numbers may be text as typed. Raises an InputError if it is wrong."""
        items = {**self.items, key: _checked_stop(item) if isinstance(item, Stop) else self._checked_part(key, item)}
        for stop_key, stop in of_kind(items, Stop).items():
            if isinstance(station := items.get(stop.station or 0), Station):
                items[stop_key] = replace(stop, x=station.x, y=station.y, yaw=station.yaw)
        return replace(self, items=items)

    def with_parts(self, parts: Parts) -> Draft:
        """Replaces all stations and zones. A stop on a station moves to the new one of that name."""
        keys = {station.name: key for key, station in of_kind(parts, Station).items()}
        draft = replace(self, items=parts)
        for key, stop in self.stops.items():
            station = self.station_of(stop)
            draft = draft.with_item(key, replace(stop, station=keys.get(station.name) if station else None))
        return draft

    def without(self, key: int) -> Draft:
        items = {other: item for other, item in self.items.items() if other != key}
        names = {zone.name for zone in of_kind(items, Zone).values()}
        old_names = {other: f"zone {number}" for number, other in enumerate(of_kind(self.items, Zone), 1)}
        for number, (other, zone) in enumerate(of_kind(items, Zone).items(), 1):
            if other in self.unnamed and zone.name == old_names[other] and (name := f"zone {number}") not in names:
                names ^= {zone.name, name}
                items[other] = replace(zone, name=name)
        return replace(self, items=items)

    def _checked_part(self, key: int, part: Part) -> Part:
        names = {other: twin.name for other, twin in of_kind(self.items, type(part)).items()}
        if part.name != names.get(key):
            if part.name in names.values():
                raise InputError(f"another {type(part).__name__.lower()} is named {shown(part.name)}")
            if len(part.name) > _LONGEST_NAME:
                raise InputError(f"a name may have {_LONGEST_NAME} characters, not {len(part.name):,}")
        return (read_station if isinstance(part, Station) else read_zone)(read_name(part.name), file_keys(part))


def of_kind(items: Mapping[int, Item], kind: type[Kind]) -> dict[int, Kind]:
    return {key: item for key, item in items.items() if isinstance(item, kind)}


def driving_rules(zone: Zone) -> set[str]:
    """The keys of its rules for a robot inside it."""
    return {rule for rule in ("cost", "max_speed", "direction") if getattr(zone, rule) is not None}


def file_keys(part: Part) -> dict[str, Any]:
    """A station or zone as a site file has it. A station's name is the key above these."""
    keys = {name: value for name, value in vars(part).items() if value is not None}
    if isinstance(part, Station):
        del keys["name"]
    elif not part.keepout and driving_rules(part):
        del keys["keepout"]  # it stays where it is the only rule, because a zone needs one
    return keys


def _pose(stop: Stop) -> tuple[float, ...]:
    return (stop.x, stop.y) if stop.yaw is None else (stop.x, stop.y, stop.yaw)


def _checked_stop(stop: Stop) -> Stop:
    x, y, _ = values.pose(stop.role, (values.number("x", stop.x), values.number("y", stop.y)))
    yaw = None if stop.yaw is None else values.typed_yaw(stop.role, values.number("yaw", stop.yaw))
    return replace(stop, x=x, y=y, yaw=yaw)
