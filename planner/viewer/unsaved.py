"""Edits to a site that its file does not have, kept in the user's state folder as `octile-edits/1`."""

from __future__ import annotations

import hashlib
import itertools
import logging
import os
import uuid
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import platformdirs

from planner import InputError
from planner.base.files import naming, replacing
from planner.maps.site_parts import Station, read_name, read_station, read_zone
from planner.viewer.draft import Part, Parts, file_keys, new_key


class Edit(NamedTuple):
    old: Part | None
    new: Part | None

    def __str__(self) -> str:
        part = self.new or self.old
        assert part is not None
        verb = "added" if self.old is None else "deleted" if self.new is None else "changed"
        return f"{type(part).__name__.lower()} '{part.name}' {verb}"


def edits_between(old: Parts, new: Parts, *, with_unchanged: bool = False) -> list[Edit]:
    edits = (Edit(old.get(key), new.get(key)) for key in {**old, **new})
    return [edit for edit in edits if with_unchanged or edit.old != edit.new]


def with_edits(parts: Parts, edits: list[Edit]) -> Parts:
    """An edit replaces only a part that is still as it was. Otherwise both versions stay, so nothing is lost."""
    keys = {part: key for key, part in parts.items()}
    changes = {keys[old]: new for old, new in edits if old is not None and old in keys}
    changes |= {new_key(): new for old, new in edits if old not in keys and new not in keys}
    names = {(type(part), part.name) for key, part in parts.items() if key not in changes}
    edited = dict(parts)
    for key, part in changes.items():
        if part is None:
            edited.pop(key, None)
            continue
        choices = itertools.chain([part.name], (f"{part.name} ({number})" for number in itertools.count(2)))
        name = next(name for name in choices if (type(part), name) not in names)
        names.add((type(part), name))
        edited[key] = replace(part, name=name)
    return edited


class Offer(NamedTuple):
    """What an earlier run left unsaved."""

    path: Path
    made_at: datetime
    edits: list[Edit]


class UnsavedWork:
    """Each run has a file of its own, so two viewers of one site do not overwrite each other's edits."""

    def __init__(self, subject_path: str) -> None:
        self._folder = platformdirs.user_state_path("octile-planner", appauthor=False) / "unsaved"
        self._prefix = hashlib.sha256(os.fsencode(os.path.realpath(subject_path))).hexdigest()[:16]
        self._path = self._folder / f"{self._prefix}-{uuid.uuid4().hex}.json"
        self._written: list[Edit] = []

    def offers(self) -> list[Offer]:
        """The newest first."""
        offers = []
        for path in self._folder.glob(f"{self._prefix}-*.json"):
            try:
                offers.append(_read(path))
            except InputError as error:
                logging.getLogger("planner").warning("unsaved edits cannot be offered: %s", error)
        return sorted(offers, key=lambda offer: offer.made_at, reverse=True)

    def keep(self, edits: list[Edit]) -> None:
        """Raises an InputError if they cannot be written."""
        with naming(self._folder):
            if not edits:
                if self._written:
                    self._path.unlink(missing_ok=True)
            elif edits != self._written or not self._path.exists():  # another viewer may have been told to discard it
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                stored = [_StoredEdit(_stored(old), _stored(new)) for old, new in edits]
                with replacing(self._path) as partial:
                    partial.touch(mode=0o600)
                    partial.write_bytes(msgspec.json.encode(_StoredEdits("octile-edits/1", stored)))
        self._written = edits


class _StoredPart(msgspec.Struct):
    kind: Literal["station", "zone"]
    name: str
    keys: dict[str, Any]


class _StoredEdit(msgspec.Struct):
    old: _StoredPart | None
    new: _StoredPart | None


class _StoredEdits(msgspec.Struct):
    format: Literal["octile-edits/1"]
    edits: list[_StoredEdit]


def _stored(part: Part | None) -> _StoredPart | None:
    if part is None:
        return None
    return _StoredPart("station" if isinstance(part, Station) else "zone", part.name, file_keys(part))


def _part(stored: _StoredPart | None) -> Part | None:
    if stored is None:
        return None
    return (read_station if stored.kind == "station" else read_zone)(read_name(stored.name), stored.keys)


def _read(path: Path) -> Offer:
    with naming(path):
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredEdits).edits
        edits = [Edit(_part(edit.old), _part(edit.new)) for edit in stored if edit.old or edit.new]
        return Offer(path, datetime.fromtimestamp(path.stat().st_mtime), edits)
