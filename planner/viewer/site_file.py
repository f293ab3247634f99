"""The site's file: what it held when it was read, what has become of it since, and saving to it."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Literal

from planner import InputError, Site
from planner.base import limits
from planner.base.files import naming, read_bytes, replacing
from planner.maps.site_parts import Zone
from planner.viewer.draft import Part, Parts, new_key, of_kind
from planner.viewer.site_text import SiteText, site_keys, site_text, with_format

DiskState = Literal["not yet created", "saved", "changed on disk", "missing"]


class SiteFile:
    """A site file as it was read. It need not exist yet, and without a `path` it cannot be saved."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        # The bytes come first: if the file changes before `Site.load` reads it, saving is refused.
        self._on_disk = self._read()
        content = self._on_disk or b""
        with naming(path or ""):
            keys = site_keys(content)
        site = Site.load(path) if path and keys else Site()
        parts: list[Part] = [*site.stations.values(), *site.zones]
        self.masks = site.masks
        self.saved_parts: Parts = {new_key(): part for part in parts}
        zone_keys = enumerate(of_kind(self.saved_parts, Zone))
        self.unnamed = frozenset(key for index, key in zone_keys if "name" not in keys["zones"][index])
        # Every save edits this first text, so that undoing a deletion also brings its comment back.
        self._original = content if keys else with_format(content), self.saved_parts
        self._agreed_losses: Collection[str] = ()

    @property
    def name(self) -> str:
        return os.path.basename(self.path or "site.yaml")

    def disk_state(self) -> DiskState:
        try:
            content = self._read()
        except InputError:
            return "changed on disk"
        if content is None:
            return "not yet created" if self._on_disk is None else "missing"
        return "saved" if content == self._on_disk else "changed on disk"

    def text(self, parts: Parts) -> SiteText:
        return site_text(*self._original, parts)

    def losses(self, parts: Parts) -> list[str]:
        """What saving would drop that the file still has."""
        return [loss for loss in self.text(parts).losses if loss not in self._agreed_losses]

    def save(self, parts: Parts, agreed_losses: Collection[str] = ()) -> None:
        """Replaces the file whole. Raises an InputError if that fails, drops anything else, or overwrites a change."""
        if self.path is None:
            raise InputError("there is no site file to save to; download the site, and give it as --site")
        text = self.text(parts)
        with replacing(self.path) as partial:
            if unagreed := [loss for loss in text.losses if loss not in {*self._agreed_losses, *agreed_losses}]:
                raise InputError(f"it was left alone, because it would lose {unagreed[0]}")
            partial.write_bytes(text.content)
            if self.disk_state() == "changed on disk":
                raise InputError("it has changed on disk, so it was left alone; read it again, and keep your changes")
        self._on_disk, self.saved_parts, self._agreed_losses = text.content, parts, text.losses

    def _read(self) -> bytes | None:
        if self.path is None or not os.path.exists(self.path):
            return None
        with naming(self.path):
            if not os.path.isfile(self.path):
                raise InputError("a site that is edited must be an ordinary file")
            return read_bytes(self.path, limits.SETTINGS_BYTES)
