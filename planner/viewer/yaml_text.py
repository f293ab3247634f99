"""Edits YAML text in place. What is not edited keeps its bytes, so comments and layout stay."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import yaml
from yaml import CollectionNode, MappingNode, Node, SequenceNode


def one_line(value: Any) -> str:
    """Text is quoted, so that every reader takes it for text. The keys of a mapping must be plain words."""
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).rstrip()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {one_line(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(one_line, value))}]"
    return str(yaml.representer.SafeRepresenter().represent_data(value).value)


def is_block(node: Node) -> bool:
    """Whether it is a mapping or list with an entry on each line, as opposed to one in brackets."""
    return isinstance(node, CollectionNode) and not node.flow_style


class YamlText:
    """Collects edits to the nodes under `root`. It does not follow aliases, so read `edited` back to check it."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text if text.endswith("\n") else text + self._newline
        self.root = cast(MappingNode, yaml.compose(self._text, yaml.BaseLoader))
        self._edits: list[tuple[int, int, str]] = []

    def edited(self) -> str:
        pieces, done = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._text[done:start], text]
            done = end
        return "".join([*pieces, self._text[done:]])

    def replace(self, node: Node, value: Any) -> None:
        self._edits.append((node.start_mark.index, _end(node), one_line(value)))

    def update(self, mapping: MappingNode, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        """Changes the keys of a mapping in which `new` differs from `old`."""
        changed = {name for name in {*old, *new} if old.get(name) != new.get(name)}
        written = {key.value for key, _ in mapping.value}
        if not is_block(mapping) and not changed <= written & new.keys():
            self.replace(mapping, new)
            return
        for index, (key, value) in enumerate(mapping.value):
            if key.value in changed - new.keys():
                self.remove(mapping, index)
            elif key.value in changed:
                self._set(key, value, old.get(key.value), new[key.value])
        self.append(mapping, [f"{name}: {one_line(new[name])}" for name in new if name in changed - written])

    def remove(self, block: Node, index: int) -> None:
        """Removes an entry, with the comment at the end of its line."""
        start, end = self._entry_start(block, index), self._line_end(_last_node(block, index))
        line_start = self._line_start(start)
        if self._text[line_start:start].strip():  # the line begins with the dash of an outer list
            self._edits.append((start, end, self._newline))
        else:
            self._edits.append((line_start, end, ""))

    def append(self, block: Node, lines: Sequence[str]) -> None:
        if lines:
            start = self._entry_start(block, 0)
            self._insert(self._line_end(block), lines, start - self._line_start(start))

    def refill(self, key: Node, value: Node, lines: Sequence[str]) -> None:
        """Replaces a key's value with a block of these lines."""
        self._edits.append((key.end_mark.index, _end(value), ":"))
        self._insert(self._line_end(value), lines, key.start_mark.column)

    def _set(self, key: Node, value: Node, old: Any, new: Any) -> None:
        if isinstance(value, SequenceNode) and len(value.value) == len(old) == len(new):
            for node, before, after in zip(value.value, old, new):
                if before != after:
                    self.replace(node, after)
        else:
            self._edits.append((key.end_mark.index, _end(value), f": {one_line(new)}"))

    def _insert(self, index: int, lines: Sequence[str], indent: int) -> None:
        self._edits.append((index, index, "".join(" " * indent + line + self._newline for line in lines)))

    def _entry_start(self, block: Node, index: int) -> int:
        if isinstance(block, MappingNode):
            return int(block.value[index][0].start_mark.index)
        return self._text.rindex("-", 0, block.value[index].start_mark.index)

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _line_end(self, node: Node) -> int:
        return self._text.index("\n", _end(node) - 1) + 1


def _last_node(block: Node, index: int) -> Node:
    node: Node = block.value[index][1] if isinstance(block, MappingNode) else block.value[index]
    return node


def _end(node: Node) -> int:
    """A block's own end mark lies past the comments that follow it."""
    return _end(_last_node(node, -1)) if is_block(node) else int(node.end_mark.index)
