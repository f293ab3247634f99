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
from planner.viewer.draft import Stop, driving_rules
from planner.viewer.page.controls import Controls, icon_button, row
from planner.viewer.page.labels import ITEM_LABELS
from planner.viewer.session import Session
from planner.viewer.yaml_text import one_line


class ItemForm:
    def __init__(self, session: Session, controls: Controls, key: int) -> None:
        self._session, self._controls, self._key = session, controls, key

    def add_stop_fields(self, title: str) -> None:
        with row():
            self._text("x", f"{title} x")
            self._texts("y", "yaw")
            icon_button("close", f"Remove {title.lower()}", self._delete)

    def add_part_fields(self) -> None:
        kind = type(self._session.draft.items[self._key])
        with row():
            self._text("name", f"{kind.__name__} name")
            self._controls.button("Delete", self._delete, "delete")
        if kind is Station:
            for names in ("x", "y", "yaw"), ("approach",), ("approach_speed", "dwell"):
                with row():
                    self._texts(*names)
        else:
            self._add_zone_fields()

    def _add_zone_fields(self) -> None:
        controls, key = self._controls, self._key
        with row():
            controls.flag("Keepout", lambda: bool(self._read("keepout")), partial(self._write, "keepout"), key)
            controls.flag("One-way", lambda: self._read("direction") is not None, self._set_one_way, key)
        with row():
            self._texts("cost", "max_speed", "direction")
        controls.text(
            ITEM_LABELS["polygon"],
            lambda: one_line(self._read("polygon")),
            lambda text: self._write("polygon", text and parse_yaml(text)),
            key,
        )

    def _texts(self, *names: str) -> None:
        for name in names:
            self._text(name, ITEM_LABELS[name])

    def _text(self, name: str, label: str) -> None:
        self._controls.text(label, partial(self._read, name), partial(self._write, name), self._key)

    def _read(self, name: str) -> Any:
        return getattr(self._session.draft.items.get(self._key), name, None)

    def _write(self, name: str, value: Any) -> None:
        if value is None and name in ("name", "x", "y", "polygon"):
            raise InputError("it cannot be empty")
        if (item := self._session.draft.items.get(self._key)) is None:
            return
        changes: dict[str, Any] = {name: value, "station": None} if isinstance(item, Stop) else {name: value}
        changed = replace(item, **changes)
        # A new zone is a keepout only for want of another rule. One that the file has is never lifted unasked.
        is_new = self._key not in self._session.site_file.saved_parts
        if is_new and isinstance(item, Zone) and isinstance(changed, Zone) and not driving_rules(item):
            changed = replace(changed, keepout=changed.keepout and not driving_rules(changed))
        self._session.change(self._session.draft.with_item(self._key, changed))

    def _delete(self) -> None:
        self._session.change(self._session.draft.without(self._key))

    def _set_one_way(self, is_on: bool) -> None:
        """Along the longest side, as in an aisle."""
        if isinstance(zone := self._session.draft.items.get(self._key), Zone):
            sides = np.roll(zone.corners, -1) - zone.corners
            self._write("direction", round(cmath.phase(sides[abs(sides).argmax()]), 4) if is_on else None)
