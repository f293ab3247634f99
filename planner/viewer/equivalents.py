"""The page's settings and query, as a configuration file and as a command."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import Any

import msgspec

from planner import Config
from planner.maps.site_parts import Station
from planner.viewer.draft import Draft
from planner.viewer.yaml_text import one_line


def settings_of(config: Config) -> dict[str, Any]:
    """By dotted key. It has a radius or a footprint, never both."""
    return {f"{section}.{name}": value for section, keys in _sections(config).items() for name, value in keys.items()}


def config_text(config: Config) -> str:
    return "".join(
        f"{section}:\n" + "".join(f"  {name}: {setting_text(value)}\n" for name, value in keys.items())
        for section, keys in _sections(config).items()
    )


def setting_text(value: Any) -> str:
    return value if isinstance(value, str) else one_line(value)


def plan_file_name(format: str) -> str:
    return "plan.csv" if format == "csv" else "plan.yaml"


def plan_command(map_path: str, keepout_paths: Sequence[str], site_path: str | None, draft: Draft, format: str) -> str:
    """It spells out each setting that is not the default, so it needs no configuration file."""
    words = ["planner", "plan", map_path]
    for stop, place in zip(draft.stops.values(), draft.places):
        words += _option(stop.role, place.name) if isinstance(place, Station) else [f"--{stop.role}", *map(str, place)]
    if draft.approach_m is not None:
        words += ["--approach", str(draft.approach_m)]
    defaults = settings_of(Config())
    for key, value in settings_of(draft.config).items():
        if value != defaults.get(key):
            words += ["--set", f"{key}={setting_text(value)}"]
    for path in keepout_paths:
        words += _option("keepout", path)
    if site_path is not None:
        words += _option("site", site_path)
    if format not in ("yaml", "csv"):
        words += ["--format", format]
    return shlex.join([*words, "-o", plan_file_name(format)])


def _option(name: str, value: str) -> list[str]:
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]


def _sections(config: Config) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = msgspec.to_builtins(config)
    del sections["robot"]["radius" if config.robot.footprint else "footprint"]
    return sections
