"""The numbers and names of stops, stations and zones, for typing."""

from __future__ import annotations

import cmath
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from planner import InputError
from planner.base.files import parse_yaml
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import Stop
from planner.viewer.page.fields import Form, button, icon_button, row
from planner.viewer.session import Session
from planner.viewer.yaml_text import one_line

_POSE = {"x": "x", "y": "y", "yaw": "yaw (rad)"}


class ItemForm(Form):
    def __init__(self, session: Session, key: int) -> None:
        super().__init__()
        self._session, self._key = session, key

    def _read(self, name: str) -> Any:
        return getattr(self._session.draft.items.get(self._key), name, None)

    def _write(self, name: str, value: Any) -> None:
        if value is None and name in ("name", "x", "y", "polygon"):
            raise InputError(f"'{name}' is missing")
        if item := self._session.draft.items.get(self._key):
            changes: dict[str, Any] = {name: value, "station": None} if isinstance(item, Stop) else {name: value}
            self._session.change(self._session.draft.with_item(self._key, replace(item, **changes)))

    def _delete(self) -> None:
        self._session.change(self._session.draft.without(self._key))

    def _texts(self, labels: dict[str, str]) -> None:
        for name, label in labels.items():
            self.text(label, partial(self._read, name), partial(self._write, name))


class StopForm(ItemForm):
    def __init__(self, session: Session, key: int, title: str) -> None:
        super().__init__(session, key)
        with row():
            self._texts({**_POSE, "x": f"{title} x"})
            icon_button("close", f"Remove {title.lower()}", self._delete)


class PartForm(ItemForm):
    def __init__(self, session: Session, key: int) -> None:
        super().__init__(session, key)
        kind = type(session.draft.items[key])
        with row():
            self._texts({"name": f"{kind.__name__} name"})
            button("Delete", self._delete, "delete")
        if kind is Station:
            self._add_station_fields()
        else:
            self._add_zone_fields()

    def _add_station_fields(self) -> None:
        with row():
            self._texts(_POSE)
        self._texts({"approach": "Straight approach (m); negative backs in"})
        with row():
            self._texts({"approach_speed": "Approach speed (m/s)", "dwell": "Dwell (s)"})

    def _add_zone_fields(self) -> None:
        with row():
            self.flag("Keepout", lambda: bool(self._read("keepout")), partial(self._write, "keepout"))
            self.flag("One-way", lambda: self._read("direction") is not None, self._set_one_way)
        with row():
            self._texts({"cost": "Cost (1-99)", "max_speed": "Limit (m/s)", "direction": "Direction (rad)"})
        self.text(
            "Corners",
            lambda: one_line(self._read("polygon")),
            lambda text: self._write("polygon", text and parse_yaml(text)),
        )

    def _set_one_way(self, is_on: bool) -> None:
        """Along the longest side, as in an aisle."""
        if isinstance(zone := self._session.draft.items.get(self._key), Zone):
            sides = np.roll(zone.corners, -1) - zone.corners
            self._write("direction", round(cmath.phase(sides[abs(sides).argmax()]), 4) if is_on else None)
