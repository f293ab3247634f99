"""The one file that the viewer writes."""

from __future__ import annotations

import os

from planner import InputError, Site
from planner.base import limits
from planner.base.files import naming, read_bytes, replacing
from planner.viewer.draft import Part, new_key
from planner.viewer.site_text import EMPTY_SITE, Parts, SiteText, site_text


class SiteFile:
    """A site file as it was read. It need not exist yet, and without a `path` it cannot be saved."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        # The bytes come first: if the file changes before `Site.load` reads it, saving is refused.
        self._on_disk = self._read()
        site = Site() if path is None or self._on_disk is None else Site.load(path)
        parts: list[Part] = [*site.stations.values(), *site.zones]
        self.masks = site.masks
        self.saved_parts: Parts = {new_key(): part for part in parts}
        # Every save edits this first text, so that undoing a deletion also brings its comment back.
        self._original = self._on_disk or EMPTY_SITE, self.saved_parts

    @property
    def name(self) -> str:
        return os.path.basename(self.path or "site.yaml")

    @property
    def exists(self) -> bool:
        return self._on_disk is not None

    def has_changed_on_disk(self) -> bool:
        """A file that was deleted does not count, because saving then overwrites nothing."""
        return self._read() not in (self._on_disk, None)

    def text(self, parts: Parts) -> SiteText:
        return site_text(*self._original, parts)

    def save(self, parts: Parts) -> SiteText:
        """Replaces the file whole. Raises an InputError if that fails, or if it has changed on disk."""
        if self.path is None:
            raise InputError("there is no site file to save to; download the site, and give it as --site")
        text = self.text(parts)
        with replacing(self.path) as partial:
            partial.write_bytes(text.content)
            if self.has_changed_on_disk():
                raise InputError(
                    "it has changed on disk, so it was left alone; download your version, or read it again"
                )
        self._on_disk, self.saved_parts = text.content, parts
        return text

    def _read(self) -> bytes | None:
        if self.path is None or not os.path.exists(self.path):
            return None
        with naming(self.path):
            if not os.path.isfile(self.path):
                raise InputError("a site that is edited must be an ordinary file")
            return read_bytes(self.path, limits.SETTINGS_BYTES)
