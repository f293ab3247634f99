"""The stops, and the buttons that export the plan."""

from __future__ import annotations

from dataclasses import replace

from nicegui import ui

from planner.base import values
from planner.plans.export import WRITERS
from planner.viewer.equivalents import plan_file_name
from planner.viewer.overlay.items import stop_marks
from planner.viewer.page.controls import Controls, row, valid_unicode
from planner.viewer.page.item_forms import ItemForm
from planner.viewer.session import Session


class PlanPanel:
    def __init__(self, session: Session, controls: Controls) -> None:
        self._session, self._controls, self._format = session, controls, "yaml"
        self._titles: dict[int, str] = {}
        self._stops = ui.element().classes("stack")
        controls.text("Straight approach (m)", lambda: session.draft.approach_m, self._set_approach)
        with row():
            controls.choice("Format", list(WRITERS), lambda: self._format, self._set_format)
            self._download = controls.button("Download plan", self._download_plan, "download")
        self._command = ui.label().classes("command")
        self._copy = controls.button("Copy command", self._copy_command, "content_copy")
        self._caveat = ui.label().classes("remark")

    def refresh(self) -> None:
        session = self._session
        titles = {
            key: {"S": "Start", "G": "Goal"}.get(mark, f"Via {mark}") for key, mark in stop_marks(session.draft).items()
        }
        if titles != self._titles:
            self._titles = titles
            with self._stops.clear():
                for key, title in titles.items():
                    ItemForm(session, self._controls, key).add_stop_fields(title)
        has_query = bool(session.draft.places)
        self._download.enabled = session.planning.result.plan is not None
        self._copy.enabled = has_query
        self._command.text = valid_unicode(session.command(self._format)) if has_query else ""
        self._caveat.text = self._site_caveat() if has_query else ""

    def _site_caveat(self) -> str:
        if self._session.disk_state == "changed on disk":
            return "The site file has changed on disk, so the command's plan may differ."
        if not self._session.has_unsaved_site:
            return ""
        if self._session.site_file.path is None:
            return f"The command reads the site from {self._session.site_file.name}: download it first."
        return "The command reads the site from its file: save it first."

    def _set_approach(self, text: str | None) -> None:
        approach_m = None if text is None else values.number("approach", text)
        self._session.change(replace(self._session.draft, approach_m=approach_m))

    def _set_format(self, format: str) -> None:
        self._format = format
        self.refresh()

    def _download_plan(self) -> None:
        planning = self._session.planning
        if planning.is_busy:
            ui.notify("Still planning; download the plan when it is shown")
        elif plan := planning.result.plan:
            ui.download.content(plan.dumps(self._format), plan_file_name(self._format))

    def _copy_command(self) -> None:
        ui.clipboard.write(self._command.text)
        ui.notify("Copied")
