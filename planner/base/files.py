"""Reading YAML within limits, and replacing files whole."""

from __future__ import annotations

import math
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from planner.base import limits
from planner.base.errors import InputError, shown

StrPath = str | os.PathLike[str]

_DECIMAL = re.compile(r"[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?", re.ASCII)
_TAG = "tag:yaml.org,2002:"
SETTINGS_VALUES = 5 * limits.YAML_MAPPING_KEYS  # parsing a whole MiB of them would take seconds


class _Loader(yaml.CSafeLoader):
    """Reads numbers as YAML 1.2 does (`5e-2` is one, `010` is ten), and refuses repeated keys and deep nesting."""

    def __init__(self, content: bytes | str, most_values: float) -> None:
        super().__init__(content)
        self.depth, self.values, self.most_values = 0, 0, most_values
        self.flattened: set[yaml.MappingNode] = set()

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            if _DECIMAL.fullmatch(value):
                return _TAG + "float"
            if ":" in value:  # YAML 1.1 would read 1:30 as ninety
                return _TAG + "str"
            if re.fullmatch("0o[0-7]+", value):
                return _TAG + "int"
        return super().resolve(kind, value, implicit)

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self.depth += 1
        self.values += 1
        if self.values > self.most_values:
            raise ValueError(f"it holds more than the limit of {self.most_values:,} keys and values")
        if self.depth > limits.YAML_DEPTH:
            raise ValueError(f"it nests deeper than the limit of {limits.YAML_DEPTH} levels")

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        if node in self.flattened:
            return  # it now holds the keys that it merged with `<<`, which its own may repeat
        self.flattened.add(node)
        self.check_repeats(node)
        super().flatten_mapping(node)
        if len(node.value) > limits.YAML_MAPPING_KEYS:
            raise ValueError(f"a mapping has more than the limit of {limits.YAML_MAPPING_KEYS} keys")

    def check_repeats(self, node: yaml.MappingNode) -> None:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} gives {shown(key.value)} a second time")
                seen.add(key.value)


class _RosLoader(_Loader):
    """Reads as ROS's launch tools do: the last of two equal keys counts, and rosparam's angles have tags."""

    def check_repeats(self, node: yaml.MappingNode) -> None:
        pass


class _TextLoader(_Loader):
    """Leaves every plain value as text, for files in which `no` and `007` may be names."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return _TAG + "str" if kind is yaml.ScalarNode and value != "<<" else super().resolve(kind, value, implicit)


# This is how launch files write a list.
_RosLoader.add_constructor(_TAG + "python/tuple", _RosLoader.yaml_constructors[_TAG + "seq"])
_RosLoader.add_constructor("!degrees", lambda _, node: f"deg({node.value})")
_RosLoader.add_constructor("!radians", lambda _, node: f"rad({node.value})")


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Makes what goes wrong with a file an InputError that starts with its name."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        name = os.fspath(path)
        why = getattr(error, "strerror", None) or error
        raise InputError(f"{name if name.isprintable() else repr(name)}: {why}") from None


def read_bytes(path: StrPath, most_bytes: int) -> bytes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        content = b"" if size > most_bytes else file.read((size or most_bytes) + 1)  # a pipe has no size
        if 0 < size < len(content):  # it has grown, or is a pipe that reports what is waiting in it
            content += file.read(most_bytes + 1 - len(content))
    if max(size, len(content)) > most_bytes:
        raise InputError(f"the file is larger than the limit of {most_bytes >> 20} MiB")
    return content


def parse_yaml(
    content: bytes | str, most_values: float = math.inf, *, as_ros: bool = False, as_text: bool = False
) -> Any:
    try:
        return (_RosLoader if as_ros else _TextLoader if as_text else _Loader)(content, most_values).get_single_data()
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        tab = " (indent with spaces, not tabs)" if "cannot start any token" in str(error.problem) else ""
        raise InputError(f"not valid YAML{line}: {error.problem}{tab}") from None
    except yaml.YAMLError:
        raise InputError("not YAML text in UTF-8") from None
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:  # PyYAML's, on a bad `!!tag`
        raise InputError(f"not usable YAML: {error}") from None


def yaml_events(content: bytes | str) -> Iterator[yaml.Event]:
    """What `parse_yaml`'s parser finds in a text that it accepts, with the place of each."""
    return iter(_Loader(content, math.inf).get_event, None)


def read_settings(path: StrPath) -> Any:
    return parse_yaml(read_bytes(path, limits.SETTINGS_BYTES), SETTINGS_VALUES)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block ends well."""
    with naming(path):
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # a pipe or a device is written to, never replaced
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            yield draft
            if target.exists():
                os.close(os.open(target, os.O_WRONLY))  # renaming alone would override a read-only file
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
