"""The site's stations and zones, and its file."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from nicegui import ui

from planner.viewer.gestures import centre_of
from planner.viewer.page.controls import Controls, row, valid_unicode
from planner.viewer.page.item_forms import ItemForm
from planner.viewer.page.notices import listed, refusal_text
from planner.viewer.session import Session, Subject


def file_state(session: Session) -> str:
    is_edited = session.draft.parts != session.site_file.saved_parts
    if session.disk_state in ("changed on disk", "missing"):
        return session.disk_state + ", and edited here" * is_edited
    return "edited" if is_edited else session.disk_state


class SitePanel:
    def __init__(self, session: Session, controls: Controls, bring_into_view: Callable[[complex], None]) -> None:
        self._session, self._controls, self._bring_into_view = session, controls, bring_into_view
        self._form_key: int | None = None
        self._state = ui.label().classes("site-state")
        with row():
            has_file = session.site_file.path is not None
            controls.button("Save", self._ask_or_save, "save").visible = has_file
            controls.button("Download site", self._download)
            controls.button("Read again", self._ask_or_read_again).visible = has_file
        self._chooser = ui.select({}, label="Station or zone", with_input=True, on_change=self._choose)
        self._chooser.props("dense outlined options-dense")
        self._editor = ui.element().classes("stack")
        self._remarks = ui.label().classes("remark")

    def refresh(self) -> None:
        session, parts = self._session, self._session.draft.parts
        key = session.selected_key if session.selected_key in parts else None
        if key != self._form_key:
            self._form_key = key
            with self._editor.clear():
                if key is not None:
                    ItemForm(session, self._controls, key).add_part_fields()
        options = {key: f"{part.name} ({type(part).__name__.lower()})" for key, part in parts.items()}
        if (options, key) != (self._chooser.options, self._chooser.value):
            self._chooser.set_options(options, value=key)
        state = f"{session.site_file.name}: {file_state(session)}"
        no_file = "No site file: download the site, or start with --site."
        self._state.text = valid_unicode(state) if session.site_file.path else no_file
        self._remarks.text = "\n".join(session.planning.result.setup.remarks)

    def _ask_or_save(self) -> None:
        session, parts = self._session, self._session.draft.parts
        refused = [subject for subject in session.refusals if subject.key in parts]
        losses = session.site_file.losses(parts)
        doubts = [refusal_text(session, subject) for subject in refused]
        doubts += [f"{session.site_file.name} would lose:\n" + listed(losses, "\n")] * bool(losses)
        if doubts:
            self._controls.ask("\n\n".join(doubts), {"Save anyway": partial(self._save, refused, losses)})
        else:
            self._save([], [])

    def _save(self, refused: list[Subject], losses: list[str]) -> None:
        self._session.save_site(losses)
        self._session.dismiss([*refused, Subject("Save"), Subject("Save anyway"), Subject("Read again")])
        ui.notify(valid_unicode(f"Saved {self._session.site_file.name}"))

    def _ask_or_read_again(self) -> None:
        if self._session.draft.parts == self._session.site_file.saved_parts or self._session.disk_state == "missing":
            self._read_again(keeps_edits=True)
        else:
            self._controls.ask(
                "Read the site file again? That cannot be undone, and you have changes that are not saved.",
                {
                    "Keep my changes": partial(self._read_again, keeps_edits=True),
                    "Drop my changes": partial(self._read_again, keeps_edits=False),
                },
            )

    def _read_again(self, *, keeps_edits: bool) -> None:
        self._session.read_site_again(keeps_edits=keeps_edits)
        self._session.dismiss(list(self._session.refusals))

    def _choose(self) -> None:
        key = self._chooser.value
        if key != self._form_key and (part := self._session.draft.parts.get(key)):
            self._session.select(key)
            self._bring_into_view(centre_of(part))

    def _download(self) -> None:
        file = self._session.site_file
        ui.download.content(file.text(self._session.draft.parts).content, valid_unicode(file.name))
