"""Edits YAML text in place. What is not edited keeps its bytes, so comments and layout stay."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import yaml

from planner.base.files import yaml_events

_BYTE_ORDER_MARK = "\ufeff"
_COMMENT = re.compile(r"#[^\r\n]*")
_NEWLINE = re.compile(r"\r\n?|\n")
_BLANKS = re.compile(r"[ \t]*")
_COMMA = re.compile(r"\s*,")


def one_line(value: Any, key_quote: str = "") -> str:
    """Text is quoted, so that every reader takes it for text. The keys of a mapping must be plain words."""
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).rstrip()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key_quote}{key}{key_quote}: {one_line(value[key], key_quote)}" for key in value) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(one_line(inner, key_quote) for inner in value)}]"
    return str(yaml.representer.SafeRepresenter().represent_data(value).value)


@dataclass
class Node:
    """A value's place in the text. An alias is a leaf."""

    start: int
    end: int
    word: str | None = None
    """The text of a scalar."""
    is_block: bool = False
    entries: list[Entry] = field(default_factory=list)

    def find(self, word: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.key and entry.key.word == word), None)


class Entry(NamedTuple):
    start: int
    """Of its key, or of its dash in a block list."""
    key: Node | None
    value: Node


class Addition(NamedTuple):
    key: str | None
    """As it is to be written; None in a list."""
    value: Any


class YamlText:
    """Collects edits to the nodes under `root`. It does not follow aliases, so read `edited` back to check it."""

    def __init__(self, content: bytes) -> None:
        self._encoding = cast(yaml.StreamStartEvent, next(yaml_events(content))).encoding or "utf-8"
        text = content.decode(self._encoding)
        self._mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
        self._newline = newline[0] if (newline := _NEWLINE.search(text)) else "\n"
        self._text = text = text.removeprefix(self._mark)
        if text and not text.endswith(("\r", "\n")):
            self._text += self._newline
        events = list(yaml_events(self._text))
        self.comments = dict(self._find_comments(events))
        """By where they start."""
        self._bare = _blanked(self._text, self.comments)
        nodes = iter(events[2:])  # after the starts of the stream and the document
        self.root = self._node(next(nodes), nodes) if len(events) > 2 else Node(0, 0)
        self._key_quote = '"' * bool(re.match(r'\{\s*"', self._bare[self.root.start :]))  # JSON stays JSON
        self._edits: list[tuple[int, int, str]] = []

    def edited(self) -> bytes:
        pieces, done = [self._mark], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._text[done:start], text]
            done = max(done, end)
        return "".join([*pieces, self._text[done:]]).encode(self._encoding)

    def append_line(self, line: str) -> None:
        self._insert_lines(len(self._text), [line])

    def key(self, word: str) -> str:
        return self._key_quote + word + self._key_quote

    def comments_of(self, entry: Entry) -> list[int]:
        """Where those start that are inside the entry, or follow it on its last line."""
        end = self._rest_of_line(self._past_comma(entry)) or entry.value.end
        return [start for start in self.comments if entry.start <= start < end]

    def replace(self, node: Node, value: Any) -> None:
        space = " " * (node.start == node.end)  # an empty value lies right after its colon
        self._edits.append((node.start, node.end, space + one_line(value, self._key_quote)))

    def update(self, node: Node, old: Any, new: Any) -> None:
        """Changes as little as makes the node, which means `old`, mean `new`."""
        if old == new:
            return
        if node.entries and isinstance(new, Mapping):
            self._update_mapping(node, old, new)
        elif node.entries and isinstance(new, list | tuple):
            self._update_list(node, old, new)
        else:
            self.replace(node, new)

    def rearrange(self, node: Node, removed: Collection[int], added: Mapping[int, Sequence[Addition]]) -> None:
        """Removes the entries with these indices, and adds others before an index, or past the last."""
        # Each entry that stays, with what then follows it. None stands for the beginning.
        followers: dict[int | None, list[str]] = {None: []}
        last_kept = None
        for index in range(len(node.entries) + 1):
            followers[last_kept] += [self._entry_text(node, one) for one in added.get(index, ())]
            if index in removed:
                self._remove(node, node.entries[index])
            elif index < len(node.entries):
                followers[last_kept := index] = []
        (self._add_to_block if node.is_block else self._add_to_brackets)(node, followers)

    def fill(self, mapping: Node, word: str, additions: Sequence[Addition]) -> None:
        """Gives entries to a key that has none, or is not there."""
        entry, is_list = mapping.find(word), additions[0].key is None
        if (
            entry
            and self._bare[entry.value.end - 1] in "]}"
            and (not mapping.is_block or self._holds_comment(entry.value))
        ):
            self.rearrange(entry.value, (), {0: additions})
        elif mapping.is_block:
            indent = self._indent(mapping) + "  " * (not is_list)
            lines = [indent + self._entry_text(mapping, addition) for addition in additions]
            if entry:
                self._edits.append((len(self._bare[: entry.value.start].rstrip(" \t")), entry.value.end, ""))
            else:
                lines.insert(0, f"{self._indent(mapping)}{word}:")
            self._insert_lines(self._line_end(entry.value.end if entry else mapping.end), lines)
        else:
            text = ("[%s]" if is_list else "{%s}") % ", ".join(self._entry_text(mapping, one) for one in additions)
            if entry:
                self._edits.append((entry.value.start, entry.value.end, " " * (not entry.value.word) + text))
            else:
                self._edits.append((end := mapping.entries[-1].value.end, end, f", {self.key(word)}: {text}"))

    def _holds_comment(self, node: Node) -> bool:
        return any(node.start <= start < node.end for start in self.comments)

    def _find_comments(self, events: list[yaml.Event]) -> Iterator[tuple[int, str]]:
        scalars = [_span(event) for event in events if isinstance(event, yaml.ScalarEvent)]
        for (_, start), (end, _) in zip([(0, 0), *scalars], [*scalars, (len(self._text), 0)]):
            yield from ((found.start(), found[0]) for found in _COMMENT.finditer(self._text, start, end))

    def _node(self, event: yaml.Event, events: Iterator[yaml.Event]) -> Node:
        if not isinstance(event, yaml.CollectionStartEvent):
            return Node(*_span(event), getattr(event, "value", None))
        node = Node(*_span(event), is_block=not event.flow_style)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            first = self._node(inner, events)
            if isinstance(event, yaml.MappingStartEvent):
                node.entries.append(Entry(first.start, first, self._node(next(events), events)))
            else:
                start = self._bare.rindex("-", 0, first.start) if node.is_block else first.start
                node.entries.append(Entry(start, None, first))
        # A block's own end lies past the comments that follow it.
        node.end = node.entries[-1].value.end if node.is_block else _span(inner)[1]
        return node

    def _update_mapping(self, node: Node, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        removed, added = [], []
        for word in {**old, **new}:
            entry = node.find(word)
            if entry and word in new:
                self.update(entry.value, old.get(word), new[word])
            elif entry:
                removed.append(node.entries.index(entry))
            elif word in new and new[word] != old.get(word):
                added.append(Addition(self.key(word), new[word]))
        self.rearrange(node, removed, {len(node.entries): added})

    def _update_list(self, node: Node, old: Sequence[Any], new: Sequence[Any]) -> None:
        removed, added = set[int](), {}
        changes = [("replace", 0, len(old), 0, len(new))]
        if len(old) != len(new):
            changes = [*difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()]
        for _, first, end, new_first, new_end in changes:
            pairs = min(end - first, new_end - new_first)
            for offset in range(pairs):
                self.update(node.entries[first + offset].value, old[first + offset], new[new_first + offset])
            removed.update(range(first + pairs, end))
            added[end] = [Addition(None, value) for value in new[new_first + pairs : new_end]]
        self.rearrange(node, removed, added)

    def _entry_text(self, parent: Node, addition: Addition) -> str:
        lead = "- " * parent.is_block if addition.key is None else f"{addition.key}: "
        return lead + one_line(addition.value, self._key_quote)

    def _remove(self, parent: Node, entry: Entry) -> None:
        """Takes its comma too, and the comment after it unless that shares the line with another entry."""
        end, line_start = self._past_comma(entry), self._line_start(entry.start)
        line_end = self._rest_of_line(end)
        if line_end and not self._bare[line_start : entry.start].strip():
            self._edits.append((line_start, line_end, ""))
        elif parent.is_block:  # the line begins with the dash of an outer list
            self._edits.append((entry.start, self._line_end(end), self._newline))
        else:
            self._edits.append((entry.start, end + len(_matched(_BLANKS, self._text, end)), ""))

    def _add_to_block(self, node: Node, followers: Mapping[int | None, list[str]]) -> None:
        for index, texts in followers.items():
            entry = node.entries[index or 0]
            at = self._line_start(entry.start) if index is None else self._line_end(entry.value.end)
            self._insert_lines(at, [self._indent(node) + text for text in texts])

    def _add_to_brackets(self, node: Node, followers: Mapping[int | None, list[str]]) -> None:
        ends_with_comma = bool(node.entries) and self._past_comma(node.entries[-1]) > node.entries[-1].value.end
        *_, last = followers
        for index, texts in followers.items():
            last_comma = "," * (ends_with_comma or index != last)
            texts = [f"{text}," for text in texts[:-1]] + [text + last_comma for text in texts[-1:]]
            if index is None:
                at = node.start + len(_matched(re.compile(r"[^\[{]*."), self._bare, node.start))
            else:
                entry, needs_comma = node.entries[index], bool(texts or last_comma)
                at = self._past_comma(entry)
                if needs_comma and at == entry.value.end:
                    self._edits.append((at, at, ","))
                elif not needs_comma and at > entry.value.end:
                    self._edits.append((at - 1, at + len(_matched(_BLANKS, self._text, at)) * self._goes_on(at), ""))
            if line_end := self._rest_of_line(at):
                self._insert_lines(line_end, [self._indent(node) + text for text in texts])
            elif texts:
                self._edits.append((at, at, f"{' '.join(texts)} " if index is None else f" {' '.join(texts)}"))

    def _insert_lines(self, at: int, lines: Sequence[str]) -> None:
        self._edits.append((at, at, "".join(line + self._newline for line in lines)))

    def _indent(self, node: Node) -> str:
        start = node.entries[0].start if node.entries else node.start
        return " " * (start - self._line_start(start))

    def _past_comma(self, entry: Entry) -> int:
        return entry.value.end + len(_matched(_COMMA, self._bare, entry.value.end))

    def _goes_on(self, at: int) -> bool:
        return bool(self._bare[at : self._line_end(at)].strip())

    def _rest_of_line(self, at: int) -> int | None:
        """The end of the line, if there is at most a comment until then."""
        return None if self._goes_on(at) else self._line_end(at)

    def _line_start(self, at: int) -> int:
        return self._text.rfind(self._newline[-1], 0, at) + 1

    def _line_end(self, at: int) -> int:
        """Past the line break. A block scalar ends there already."""
        return self._text.index(self._newline[-1], at - 1) + 1


def _span(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index


def _matched(pattern: re.Pattern[str], text: str, at: int) -> str:
    return found[0] if (found := pattern.match(text, at)) else ""


def _blanked(text: str, comments: Mapping[int, str]) -> str:
    characters = list(text)
    for start, comment in comments.items():
        characters[start : start + len(comment)] = " " * len(comment)
    return "".join(characters)
