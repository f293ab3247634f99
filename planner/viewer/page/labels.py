"""What the page calls each setting, and each key of a station or zone."""

from __future__ import annotations

import re

SETTING_ROWS = (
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
ITEM_LABELS = {
    "x": "x",
    "y": "y",
    "yaw": "yaw (rad)",
    "approach": "Straight approach (m); negative backs in",
    "approach_speed": "Approach speed (m/s)",
    "dwell": "Dwell (s)",
    "cost": "Cost (1-99)",
    "max_speed": "Limit (m/s)",
    "direction": "Direction (rad)",
    "polygon": "Corners",
}
_LABELS = {key: label for labels in (*SETTING_ROWS, ITEM_LABELS) for key, label in labels.items()}
# A setting with or without quotes, or an item's key in quotes, unless the words before show it to be a user's text.
_KEY = re.compile(r"(?<!not )(?<!named )(?<!station )(?<!zone )(?:'([a-z_.]+)'|(?<![\w'])([a-z]+\.[a-z_]+))")


def short(label: str) -> str:
    return re.split(r" [(\[]", label)[0]


def in_page_words(message: str) -> str:
    """The library's message, with the page's labels in place of keys."""

    def label_for(found: re.Match[str]) -> str:
        return f"'{short(label)}'" if (label := _LABELS.get(found[1] or found[2])) else found[0]

    return _KEY.sub(label_for, message)
