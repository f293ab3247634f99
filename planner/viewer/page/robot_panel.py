"""The form for the robot and the main settings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from nicegui import ui

from planner import Config
from planner.base.files import parse_yaml
from planner.config.planners import PLANNERS
from planner.viewer.equivalents import config_text, setting_text, settings_of
from planner.viewer.page.controls import Controls, row
from planner.viewer.page.labels import SETTING_ROWS
from planner.viewer.session import Session

_DEFAULTS = settings_of(Config())


def add_robot_panel(session: Session, controls: Controls) -> None:
    for labels in SETTING_ROWS:
        with row():
            for key, label in labels.items():
                _add_control(session, controls, key, label)
    controls.button(
        "Download configuration",
        lambda: ui.download.content(config_text(session.draft.config), "robot.yaml"),
        "download",
    )


def _add_control(session: Session, controls: Controls, key: str, label: str) -> None:
    def read() -> Any:
        return settings_of(session.draft.config).get(key)

    def write(value: Any) -> None:
        session.change(replace(session.draft, config=session.draft.config.updated({key: value})))

    if key == "search.algorithm":
        controls.choice(label, ["auto", *PLANNERS], read, write)
    elif isinstance(_DEFAULTS.get(key), bool):
        controls.flag(label, read, write)
    else:
        controls.text(
            label,
            lambda: None if read() is None else setting_text(read()),
            lambda text: write(_DEFAULTS.get(key) if text is None else parse_yaml(text)),
        )
