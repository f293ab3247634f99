"""The page's layout. Each browser tab gets one `Page`, and all show the same session."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from nicegui import events, ui

from planner.maps.site_parts import Station, Zone
from planner.viewer.backdrop import COLOURS
from planner.viewer.page.controls import Controls, icon_button, row, valid_unicode
from planner.viewer.page.map_pane import ON_THE_MAP, MapPane
from planner.viewer.page.notices import Notices
from planner.viewer.page.plan_panel import PlanPanel
from planner.viewer.page.playback import Playback
from planner.viewer.page.robot_panel import add_robot_panel
from planner.viewer.page.site_panel import SitePanel, file_state
from planner.viewer.page.summary import Summary
from planner.viewer.session import Session

_TOOLS = {"move": "Move", "start": "Start", "goal": "Goal", "via": "Via", "station": "Station", "zone": "Zone"}
_LEAST_FRAME_SECONDS = 1 / 60
_CONTROLS_SECONDS_IN_A_DRAG = 0.2
_OVERLAY_KEYS = ("forwards", "reversing", "tightest", "station", "keepout", "one-way", "speed limit", "cost zone")


class Page:
    def __init__(self, session: Session) -> None:
        self._session, self._controls, self._is_refresh_due = session, Controls(session), False
        self._next_refresh_at = self._controls_due_at = 0.0
        self._catch_up = asyncio.get_running_loop().call_soon(self._refresh_soon)
        self._selected_key: int | None = None
        ui.add_css(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
        ui.colors(primary="#0b62a4")
        ui.page_title(valid_unicode(f"{session.map.name} - planner view"))
        with ui.element().classes("viewer") as self._root:
            self._add_toolbar()
            self._map = MapPane(session, self._refresh_soon).on("command", self._obey)
            self._notices = Notices(session, self._controls)
            self._add_footer()
            self._add_side()
        self._refresh()
        client = ui.context.client
        session.listeners.append(self._refresh_soon)
        client.on_delete(lambda: session.listeners.remove(self._refresh_soon))

    def _add_toolbar(self) -> None:
        session, controls = self._session, self._controls
        with row().classes("toolbar"):
            controls.toggle(_TOOLS, lambda: session.tool, session.use)
            self._undo = icon_button("undo", "Undo", session.undo)
            self._redo = icon_button("redo", "Redo", session.redo)
            ui.space()
            controls.flag("Costs", lambda: session.shows_costs, session.show_costs)
            controls.flag("Reachable floor", lambda: session.shows_reachable, session.show_reachable)
            icon_button("zoom_out", "Zoom out", lambda: self._map.zoom(1 / 2))
            icon_button("zoom_in", "Zoom in", lambda: self._map.zoom(2))
            icon_button("fit_screen", "Show the whole map", lambda: self._map.fit())

    def _add_footer(self) -> None:
        with ui.element().classes("footer"):
            self._hint = ui.label().classes("hint")
            with ui.element().classes("legend"):
                for name, colour in COLOURS.items():
                    ui.label(name).classes("key").style(f"--fill: {colour}")
                for name in _OVERLAY_KEYS:
                    ui.label(name).classes(f"key {name.replace(' ', '-')}")

    def _add_side(self) -> None:
        session = self._session
        with ui.element().classes("side-bar"):
            self._summary = Summary(session.planning)
            self._playback = Playback(session.planning, self._refresh_soon)
            with ui.tabs().props("dense no-caps align=justify") as self._tabs:
                tabs = [ui.tab(name) for name in ("Plan", "Robot", "Site")]
            self._site_tab = tabs[-1]
            with ui.tab_panels(self._tabs, value="Plan", animated=False):
                with ui.tab_panel("Plan"):
                    self._plan_panel = PlanPanel(session, self._controls)
                with ui.tab_panel("Robot"):
                    add_robot_panel(session, self._controls)
                with ui.tab_panel("Site"):
                    self._site_panel = SitePanel(session, self._controls, self._map.bring_into_view)

    def _refresh_soon(self) -> None:
        if not self._is_refresh_due:
            self._is_refresh_due = True
            asyncio.get_running_loop().call_later(self._next_refresh_at - time.monotonic(), self._refresh)

    def _refresh(self) -> None:
        began, self._is_refresh_due = time.monotonic(), False
        if self._map.is_deleted or self._map.is_behind:
            return
        self._catch_up.cancel()
        # The browser lays out all controls anew when one changes, which during a drag would hold up the map.
        if not self._map.gestures.is_pressed or began >= self._controls_due_at:
            self._controls_due_at = began + _CONTROLS_SECONDS_IN_A_DRAG
            self._refresh_controls()
        else:
            self._catch_up = asyncio.get_running_loop().call_later(self._controls_due_at - began, self._refresh_soon)
        self._map.refresh(self._playback.seconds)
        # Drawing takes at most half of the time, so that the mouse's events never queue up behind it.
        self._next_refresh_at = began + max(2 * (time.monotonic() - began), _LEAST_FRAME_SECONDS)

    def _refresh_controls(self) -> None:
        session = self._session
        self._root.classes(
            replace="viewer" + " placing" * (session.tool != "move") + " busy" * session.planning.is_busy
        )
        for part in self._notices, self._summary, self._playback, self._plan_panel, self._site_panel, self._controls:
            part.refresh()
        self._undo.enabled, self._redo.enabled = bool(session.undoable or session.new_corners), bool(session.redoable)
        self._hint.text = _hint(session)
        state = file_state(session).split(",")[0]
        self._site_tab.label = "Site" if state in ("saved", "not yet created") else f"Site ({state})"
        if session.selected_key != self._selected_key and isinstance(session.selected, Station | Zone):
            self._tabs.value = "Site"
        self._selected_key = session.selected_key

    def _obey(self, event: events.GenericEventArguments) -> None:
        """A key acts on what is under way: a drag, then typing, then the tool, then the selection."""
        session, command = self._session, event.args
        actions: dict[str, Callable[[], None]] = {
            "cancel": lambda: session.select(None) if session.tool == "move" else session.use("move"),
            "finish": self._map.gestures.close_zone,
            "delete": session.delete,
            "undo": session.undo,
            "redo": session.redo,
        }
        takes_back = command in ("cancel", "undo")
        if self._map.gestures.is_pressed:
            if takes_back:
                self._map.gestures.cancel()
        elif not (takes_back and self._controls.drop_typing()):
            session.attempt(ON_THE_MAP, actions[command])


def _hint(session: Session) -> str:
    if session.tool == "zone":
        return "Drag a rectangle, or click each corner and then the first again. Esc cancels."
    if session.tool != "move":
        thing = session.tool.replace("via", "via point")
        return f"Press where the {thing} goes, and drag to give it a heading. Esc puts the tool down."
    if isinstance(session.selected, Zone):
        return "Drag the zone or a corner. Drag the dot on a side to add a corner; double-click a corner to remove it."
    if not session.draft.stops:
        return "Drag to pan, and scroll to zoom. Choose Start to begin a plan."
    return "Drag a marker to move it, and its arrow or ring to turn it. Drop an arrow on its marker for any heading."
