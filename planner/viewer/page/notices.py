"""What stays in sight above the map: earlier unsaved work, refusals, and what the last change did besides."""

from __future__ import annotations

from functools import partial
from typing import Any

from nicegui import ui

from planner.base.errors import shown
from planner.viewer.page.controls import Controls, icon_button, row, valid_unicode
from planner.viewer.page.labels import in_page_words
from planner.viewer.session import Session, Subject
from planner.viewer.unsaved import Offer

_MOST_LISTED = 8


def listed(texts: list[str], separator: str) -> str:
    more = [f"and {len(texts) - _MOST_LISTED:,} more"] * (len(texts) > _MOST_LISTED)
    return separator.join(texts[:_MOST_LISTED] + more)


def refusal_text(session: Session, subject: Subject) -> str:
    part = session.draft.parts.get(subject.key or 0)
    owner = f" of {type(part).__name__.lower()} {shown(part.name)}" if part else ""
    return f"{subject.control}{owner} was refused: {in_page_words(session.refusals[subject])}"


class Notices:
    def __init__(self, session: Session, controls: Controls) -> None:
        self._session, self._controls = session, controls
        self._box = ui.element().classes("notices")
        self._shown: tuple[Any, ...] = ()

    def refresh(self) -> None:
        session = self._session
        refusals = {subject: refusal_text(session, subject) for subject in session.refusals}
        if (wanted := (session.offers[:1], refusals, session.notices)) == self._shown:
            return
        self._shown = wanted
        with self._box.clear():
            for offer in session.offers[:1]:
                self._add_offer(offer)
            for subject, text in refusals.items():
                with row().classes("refusal"):
                    ui.label(valid_unicode(text)).props("role=alert")
                    icon_button("close", "Dismiss", partial(session.dismiss, [subject]))
            for text in session.notices:
                ui.label(text).classes("notice")

    def _add_offer(self, offer: Offer) -> None:
        edits = listed([str(edit) for edit in offer.edits if edit.old != edit.new] or ["the whole site"], ", ")
        with row().classes("offer"):
            ui.label(f"Left unsaved on {offer.made_at:%Y-%m-%d at %H:%M}: {edits}.")
            self._controls.button("Restore", partial(self._session.restore, offer))
            self._controls.button("Discard", partial(self._session.discard, offer))
