"""The parameters of a ROS node, each with the file that gave it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import SETTINGS_VALUES, StrPath, naming

Check = Callable[[str, Any], Any]
KeyPath = tuple[str, ...]

_SUBSTITUTION = re.compile(r"\$[({]|<\w+>")


class Source(NamedTuple):
    """A file, and its position among those given. A higher position overrides a lower one."""

    position: int
    path: StrPath


DEFAULT = Source(-1, "")


class Setting(NamedTuple):
    """A value for one of our keys, or the InputError to raise if nothing overrides it."""

    value: Any
    source: Source = DEFAULT


class Parameters:
    """A parameter, or a group of them. Indexing never fails: what no file gives is empty, and false."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.raw: Any = None
        self.source = DEFAULT
        self.children: dict[str, Parameters] = {}

    def __getitem__(self, name: str) -> Parameters:
        found = self
        for part in name.split("."):
            found = found.children.get(part) or Parameters(part)
        return found

    def __bool__(self) -> bool:
        return self.source != DEFAULT

    def put(self, path: Iterable[str], raw: Any, source: Source) -> None:
        target = self
        for name in path:
            target = target.children.setdefault(name, Parameters(name))
            target.source = source
        target.raw = raw

    def dotted(self) -> dict[str, Any]:
        """The values in this group, by the names that ROS 2 gives them."""
        found = {name: child.raw for name, child in self.children.items() if not child.children}
        for name, child in self.children.items():
            found |= {f"{name}.{key}": raw for key, raw in child.dotted().items()}
        return found

    def read(self, check: Check, default: Any = None) -> Any:
        """The checked value. An error names the file, and the key as the file spells it."""
        if not self:
            return default
        with naming(self.source.path):
            try:
                return check(self.name, dict.fromkeys(self.children, "...") or self.raw)
            except InputError:
                refuse_substitution(self.name, shown(self.raw))
                raise

    def setting(self, check: Check, default: Any = None) -> Setting:
        try:
            return Setting(self.read(check, default), self.source)
        except InputError as error:
            return Setting(error, self.source)


class ListedPlugin(NamedTuple):
    name: str
    kind: str
    """Its class, or without one its name, in lower case."""
    parameters: Parameters
    is_switched_off: bool = False
    """By the container that it is in, or by the user."""

    @property
    def is_enabled(self) -> bool:
        # Where only the launch file knows, it counts as enabled.
        return not self.is_switched_off and self.parameters["enabled"].setting(values.flag, True).value is not False

    @property
    def family(self) -> str:
        """Its class without the package, and without "layer" or "filter": `voxel`, `rangesensor`, `keepout`."""
        word = re.split("[:/]", self.kind)[-1].replace("_", "").removesuffix("layer").removesuffix("filter")
        return "inflation" if word in ("legacyinflation", "asymmetricinflation") else word


class Reading:
    """The settings that a stack's files give."""

    def __init__(self) -> None:
        self.settings: dict[str, Setting] = {}
        self.has_grid_planner = False
        self.controller_may_reverse = True
        self.controller_counts_poses = False
        self.planner_kind = ""
        """Nav2's class, in lower case."""
        self.layers: list[ListedPlugin] = []
        self.unapplied_layers: list[str] = []
        self.unapplied_filters: list[str] = []
        self.unread_keys: list[str] = []
        """The planner's that are neither honoured nor harmless."""
        self.least_inscribed_m = Setting(0.0)
        self.notes: list[str] = []

    def take(self, key: str, parameter: Parameters, check: Check, default: Any = None) -> None:
        """Takes a parameter as our `key`. Where it is left out and has no `default`, our own default stays."""
        if parameter or default is not None:
            self.settings[key] = parameter.setting(check, default)


def leaves(document: Any) -> list[tuple[KeyPath, Any]]:
    """Each value that is not a group, with the keys that lead to it, in the file's order."""
    found, visited = [], 0
    waiting: list[tuple[KeyPath, Any]] = [((), document)]
    while waiting:
        path, value = waiting.pop()
        visited += 1
        if visited > SETTINGS_VALUES or len(path) > limits.YAML_DEPTH:  # aliases can repeat a group without end
            raise InputError(f"with its aliases, it holds more than the limit of {SETTINGS_VALUES:,} keys and values")
        if isinstance(value, Mapping) and value:
            waiting += [((*path, str(key)), child) for key, child in reversed(list(value.items()))]
        else:
            found.append((path, value))
    return found


def split(path: KeyPath, separator: str) -> KeyPath:
    """The parts of keys such as `layer.enabled` or `/robot/planner_server`."""
    parts = tuple(filter(None, separator.join(path).split(separator)))
    if len(parts) > limits.YAML_DEPTH:
        raise InputError(f"a name has more than the limit of {limits.YAML_DEPTH} parts")
    return parts


def only_namespace(namespaces: Iterable[KeyPath]) -> KeyPath:
    names = sorted(set(namespaces))
    if len(names) > 1:
        one, other = (shown("/" + "/".join(name)) for name in names[:2])
        raise InputError(
            f"there are parameters for {len(names)} namespaces, such as {one} and {other}; "
            "keep those of the robot that you plan for"
        )
    return names[0] if names else ()


def refuse_substitution(key: str, text: str) -> None:
    if _SUBSTITUTION.search(text):
        raise InputError(f"'{key}' is {text}, which only a launch file can fill in; write the value in its place")


def name(key: str, value: Any) -> str:
    """The name of a plugin or of its class."""
    if not isinstance(value, str) or not value.isprintable():
        raise InputError(f"'{key}' must be a name, not {shown(value)}")
    refuse_substitution(key, shown(value))
    return value


def names(key: str, value: Any) -> list[str]:
    if not isinstance(value, list):
        raise InputError(f"'{key}' must be a list of names, not {shown(value)}")
    return [name(key, item) for item in value if item != ""]  # ROS 2 cannot give an empty list, so files write [""]
