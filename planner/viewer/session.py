"""The viewer's state. It lives in the server, so a reload loses nothing and all tabs show the same."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from planner import Config, InputError, Site, load_map
from planner.base.files import naming
from planner.maps.site_parts import Zone
from planner.viewer.consequences import consequences
from planner.viewer.draft import Draft, Item, Role, of_kind
from planner.viewer.equivalents import plan_command
from planner.viewer.planning import Planning, Request
from planner.viewer.site_file import SiteFile
from planner.viewer.unsaved import Offer, UnsavedWork, edits_between, with_edits
from planner.viewer.viewport import Viewport

Tool = Literal["move", "station", "zone"] | Role

_UNDO_STEPS = 1_000


class Subject(NamedTuple):
    """What an attempt was about: a control, and the key of the item that it edits."""

    control: str
    key: int | None = None


_KEEPING = Subject("Keeping unsaved work on disk")


class Session:
    """Call its methods in the event loop. Each change is announced to the `listeners`."""

    def __init__(
        self, map_path: str, config: Config, site_path: str | None = None, keepout_paths: Sequence[str] = ()
    ) -> None:
        self._map_path, self._keepout_paths = map_path, keepout_paths
        self.map, keepouts = load_map(map_path), [load_map(path) for path in keepout_paths]
        self.site_file = SiteFile(site_path)
        self.disk_state = self.site_file.disk_state()
        self.draft = Draft(config, self.site_file.saved_parts, unnamed=self.site_file.unnamed)
        self.undoable: deque[Draft] = deque(maxlen=_UNDO_STEPS)
        self.redoable: list[Draft] = []
        self.refusals: dict[Subject, str] = {}
        """Each stays until it is dismissed, or another attempt at its subject succeeds."""
        self.notices: list[str] = []
        """On the last change."""
        self._unsaved = UnsavedWork(site_path or map_path)
        parts = self.draft.parts
        self.offers = [offer for offer in self._unsaved.offers() if with_edits(parts, offer.edits) != parts]
        self.tool: Tool = "start"
        self.selected_key: int | None = None
        self.new_corners: tuple[complex, ...] = ()
        """Of the zone that is being drawn, in the map's frame."""
        self.shows_costs, self.shows_reachable = True, False
        self.last_viewport: Viewport | None = None
        self.listeners: list[Callable[[], None]] = []
        with naming(map_path):
            self.planning = Planning(self.map, keepouts, self._request(), self.announce)

    @property
    def selected(self) -> Item | None:
        return self.draft.items.get(self.selected_key or 0)

    @property
    def has_unsaved_site(self) -> bool:
        return self.draft.parts != self.site_file.saved_parts or self.disk_state == "missing"

    @property
    def region_shown(self) -> int:
        """The label of the region to tint as reachable, or 0. Without a start it is the largest region."""
        if not self.shows_reachable or self.draft.key_of("start") is None:
            return int(self.shows_reachable)
        setup, label = self.planning.reached or (None, None)
        return label if label and setup is self.planning.result.setup else 0

    def announce(self) -> None:
        self.planning.submit(self._request())
        if self.shows_reachable and (key := self.draft.key_of("start")):
            start = self.draft.stops[key]
            self.planning.find_region(complex(start.x, start.y))
        for listener in self.listeners:
            listener()

    def attempt(self, subject: Subject, action: Callable[[], Any]) -> bool:
        """Runs the action. If that raises an InputError, it becomes one of the `refusals`."""
        earlier = self.refusals.pop(subject, None)
        try:
            action()
        except InputError as error:
            self.refusals[subject] = str(error)
        if self.refusals.get(subject) != earlier:
            self.announce()
        return subject not in self.refusals

    def dismiss(self, subjects: Collection[Subject]) -> None:
        self.refusals = {subject: why for subject, why in self.refusals.items() if subject not in subjects}
        self.announce()

    def change(self, draft: Draft, *, joins_last: bool = False) -> None:
        """With `joins_last`, one undo takes back both this change and the one before, as in a drag."""
        if draft != self.draft:
            if not (joins_last and self.undoable):
                self.undoable.append(self.draft)
            self.redoable = []
            self._become(draft, self.undoable[-1])

    def undo(self) -> None:
        if self.new_corners:
            self.delete()
        elif self.undoable:
            self.redoable.append(self.draft)
            self._become(self.undoable.pop(), self.draft)

    def redo(self) -> None:
        if self.redoable:
            self.undoable.append(self.draft)
            self._become(self.redoable.pop(), self.draft)

    def select(self, key: int | None) -> None:
        self.selected_key = key
        self.announce()

    def delete(self) -> None:
        """The last corner while a zone is being drawn, and otherwise what is selected."""
        if self.tool == "zone":
            self.new_corners = self.new_corners[:-1]
            self.announce()
        else:
            self.change(self.draft.without(self.selected_key or 0))

    def use(self, tool: Tool) -> None:
        self.tool, self.new_corners = tool, ()
        self.announce()

    def show_costs(self, is_on: bool) -> None:
        self.shows_costs = is_on
        self.announce()

    def show_reachable(self, is_on: bool) -> None:
        self.shows_reachable = is_on
        self.announce()

    def sync_with_disk(self) -> None:
        """Looks at the site file, and writes down the edits that it lacks. Call it several times a second."""
        if (state := self.site_file.disk_state()) != self.disk_state:
            self.disk_state = state
            self.announce()
        edits = edits_between(self.site_file.saved_parts, self.draft.parts, with_unchanged=state == "missing")
        self.attempt(_KEEPING, lambda: self._unsaved.keep(edits))

    def restore(self, offer: Offer) -> None:
        self.change(self.draft.with_parts(with_edits(self.draft.parts, offer.edits)))
        self.sync_with_disk()
        if _KEEPING not in self.refusals:
            self.discard(offer)

    def discard(self, offer: Offer) -> None:
        with naming(offer.path):
            offer.path.unlink(missing_ok=True)
        self.offers = [other for other in self.offers if other != offer]
        self.announce()

    def save_site(self, agreed_losses: Collection[str] = ()) -> None:
        self.site_file.save(self.draft.parts, agreed_losses)
        self.sync_with_disk()
        self.announce()

    def read_site_again(self, *, keeps_edits: bool = False) -> None:
        """Undo ends here, because older drafts are of the older file."""
        file = SiteFile(self.site_file.path)
        if file.disk_state() == "not yet created":
            raise InputError(f"{file.name} is not on disk, so the site stays as it is; Save writes it")
        edits = edits_between(self.site_file.saved_parts, self.draft.parts) if keeps_edits else []
        self.site_file = file
        self.undoable.clear()
        self.redoable.clear()
        draft = self.draft.with_parts(with_edits(file.saved_parts, edits))
        self._become(replace(draft, unnamed=file.unnamed), self.draft)
        self.sync_with_disk()

    def command(self, format: str) -> str:
        """The command that gives the present plan, once the site is saved."""
        has_site = self.disk_state != "not yet created" or self.draft.parts
        site_path = (self.site_file.path or self.site_file.name) if has_site else None
        return plan_command(self._map_path, self._keepout_paths, site_path, self.draft, format)

    def _become(self, draft: Draft, before: Draft) -> None:
        self.draft, self.notices = draft, list(consequences(before, draft))
        self.announce()

    def _request(self) -> Request:
        site = Site(zones=tuple(of_kind(self.draft.items, Zone).values()), masks=self.site_file.masks)
        return Request(self.draft.config, site, self.draft.places, self.draft.approach_m)
