"""The form for the robot and the main settings."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import ui

from planner import Config
from planner.base.files import parse_yaml
from planner.config.planners import PLANNERS
from planner.viewer.equivalents import config_text, setting_text, settings_of
from planner.viewer.page.fields import Form, button, row
from planner.viewer.session import Session

_ROWS = (
    {"robot.radius": "Radius (m)", "robot.padding": "Padding (m)"},
    {"robot.footprint": "Footprint [[x, y], ...], instead of a radius"},
    {"robot.min_turning_radius": "Turning radius (m)", "search.algorithm": "Algorithm"},
    {"robot.reverse": "May reverse", "robot.holonomic": "Holonomic"},
    {"motion.max_speed": "Top speed (m/s)", "motion.max_acceleration": "Acceleration (m/s²)"},
    {"costmap.inflation_radius": "Inflation radius (m)", "costmap.cost_scaling_factor": "Cost scaling (1/m)"},
    {"search.cost_penalty": "Cost penalty", "search.goal_tolerance": "Goal tolerance (m)"},
    {"search.timeout": "Timeout (s)", "export.spacing": "Waypoint spacing (m)"},
    {"costmap.allow_unknown": "Cross unknown", "smoothing.enabled": "Smooth"},
)
_DEFAULTS = settings_of(Config())


class RobotPanel(Form):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        for labels in _ROWS:
            with row():
                for key, label in labels.items():
                    self._add_control(key, label)
        button("Download configuration", self._download, "download")

    def _add_control(self, key: str, label: str) -> None:
        read, write = partial(self._read, key), partial(self._write, key)
        if key == "search.algorithm":
            self.choice(label, ["auto", *PLANNERS], read, write)
        elif isinstance(_DEFAULTS.get(key), bool):
            self.flag(label, read, write)
        else:
            self.text(
                label,
                lambda: None if read() is None else setting_text(read()),
                lambda text: write(_DEFAULTS.get(key) if text is None else parse_yaml(text)),
            )

    def _read(self, key: str) -> Any:
        return settings_of(self._session.draft.config).get(key)

    def _write(self, key: str, value: Any) -> None:
        draft = self._session.draft
        self._session.change(replace(draft, config=draft.config.updated({key: value})))

    def _download(self) -> None:
        ui.download.content(config_text(self._session.draft.config), "robot.yaml")
