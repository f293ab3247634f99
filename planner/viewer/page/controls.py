"""Controls that show one value of the session, and change it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from nicegui import ui

from planner.viewer.page.labels import short
from planner.viewer.session import Session, Subject


def valid_unicode(text: str) -> str:
    """A file's name need not be Unicode, but what goes to the browser must."""
    return text.encode(errors="replace").decode()


def icon_button(icon: str, purpose: str, action: Callable[[], Any]) -> ui.button:
    made = ui.button(icon=icon, on_click=action).props("flat dense")
    made.props["aria-label"] = made.props["title"] = purpose
    return made


def row() -> ui.element:
    return ui.element().classes("line")


class _Field(ui.input):
    def __init__(self, label: str, read: Callable[[], Any]) -> None:
        super().__init__(label)
        self.props("dense outlined stack-label hide-bottom-space no-error-icon spellcheck=false")
        self._read, self.text_in_use = read, ""

    def refresh(self) -> None:
        """Only a value that has changed is sent, so that what is being typed stays."""
        if (text := "" if (value := self._read()) is None else str(value)) != self.text_in_use:
            self.text_in_use = text
            self.drop_typing()

    def drop_typing(self) -> None:
        self.value, self.props["error"] = self.text_in_use, False


class Controls:
    """Those of one tab. `read` gives a control's value. `write` applies one, or raises an InputError to refuse it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._refreshers: dict[ui.element, Callable[[], Any]] = {}

    def refresh(self) -> None:
        self._refreshers = {control: refresh for control, refresh in self._refreshers.items() if not control.is_deleted}
        for refresh in self._refreshers.values():
            refresh()

    def drop_typing(self) -> bool:
        """Whether a field held anything but the value in use."""
        typed = [field for field in self._refreshers if isinstance(field, _Field) and field.value != field.text_in_use]
        for field in typed:
            field.drop_typing()
        return bool(typed)

    def button(self, text: str, action: Callable[[], Any], icon: str | None = None) -> ui.button:
        attempt = partial(self._session.attempt, Subject(text), action)
        return ui.button(text, on_click=attempt, icon=icon).props("outline dense no-caps padding='2px 10px'")

    def ask(self, question: str, answers: Mapping[str, Callable[[], Any]]) -> None:
        with ui.context.client.content, ui.dialog(value=True) as dialog, ui.card():
            ui.label(valid_unicode(question)).classes("question")
            with row().on("click", dialog.close):
                self.button("Cancel", dialog.close)
                for text, action in answers.items():
                    self.button(text, action)
        dialog.on("hide", dialog.delete)

    def text(
        self, label: str, read: Callable[[], Any], write: Callable[[str | None], None], key: int | None = None
    ) -> None:
        """It is applied on Enter or on leaving it. An empty one is written as None."""
        field = _Field(label, read)

        def apply(text: str, *, is_left: bool) -> None:
            subject, attempt = Subject(short(label), key), partial(write, text.strip() or None)
            is_applied = text == field.text_in_use or self._session.attempt(subject, attempt)
            if is_applied or is_left:
                field.refresh()
                field.drop_typing()
            else:
                field.props["error"] = True  # the text stays to be corrected

        # Not on `change`, which a browser leaves out when a value that was undone is typed again.
        send_text = "(event) => emit(event.target.value)"
        field.on("keydown.enter", lambda event: apply(event.args, is_left=False), js_handler=send_text)
        field.on("focusout", lambda event: apply(event.args, is_left=True), js_handler=send_text)
        self._follow(field, field.refresh)

    def flag(self, label: str, read: Callable[[], bool], write: Callable[[bool], None], key: int | None = None) -> None:
        self._choose(ui.checkbox(label).props("dense"), Subject(label, key), read, write)

    def choice(self, label: str, options: list[str], read: Callable[[], str], write: Callable[[str], None]) -> None:
        self._choose(ui.select(options, label=label).props("dense outlined options-dense"), Subject(label), read, write)

    def toggle(self, options: dict[Any, str], read: Callable[[], Any], write: Callable[[Any], None]) -> None:
        self._choose(ui.toggle(options).props("dense no-caps unelevated padding='3px 10px'"), Subject(""), read, write)

    def _choose(self, control: Any, subject: Subject, read: Callable[[], Any], write: Callable[[Any], None]) -> None:
        def apply() -> None:
            if control.value != read() and not self._session.attempt(subject, partial(write, control.value)):
                control.value = read()

        self._follow(control, lambda: control.set_value(read()))
        control.on_value_change(apply)

    def _follow(self, control: ui.element, refresh: Callable[[], Any]) -> None:
        refresh()
        self._refreshers[control] = refresh
