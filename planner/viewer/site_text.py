"""A site file's text with other stations and zones in it, and what that text has lost."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from planner import InputError, Site
from planner.base import limits
from planner.base.files import SETTINGS_VALUES, parse_yaml
from planner.maps.site import FORMAT
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import Part, Parts, file_keys, of_kind
from planner.viewer.yaml_text import Addition, Entry, Node, YamlText, one_line

LAYOUT = "its layout, which cannot be edited in place"

_FORMAT_LINE = f"format: {FORMAT}"
_SECTIONS: dict[str, type[Part]] = {"stations": Station, "zones": Zone}


class SiteText(NamedTuple):
    content: bytes
    losses: tuple[str, ...] = ()
    """`LAYOUT`, and each comment that is gone although its station or zone is not."""


def site_keys(content: bytes) -> Any:
    return parse_yaml(content, SETTINGS_VALUES, as_text=True)


def with_format(content: bytes) -> bytes:
    """A file that is empty, or holds only comments, as an empty site."""
    document = YamlText(content)
    document.append_line(_FORMAT_LINE)
    return document.edited()


def site_text(original: bytes, old: Parts, new: Parts) -> SiteText:
    """`old` is what `original` holds. Raises an InputError if no file that can be read again holds `new`."""
    if old == new:
        return SiteText(original)
    document, masks = YamlText(original), site_keys(original).get("masks")
    owed = _comments_that_stay(document, old, new)
    # Editing in place fails on a few layouts, such as a value that others share by an anchor.
    with suppress(ValueError):
        content = _checked(_edited(document, old, new), new, masks)
        return SiteText(content, _missing(owed, content))
    masks_line = f"masks: {one_line(masks)}\n" if masks else ""
    content = _checked(_edited(YamlText(f"{_FORMAT_LINE}\n{masks_line}".encode()), {}, new), new, masks)
    return SiteText(content, (LAYOUT, *_missing(owed, content)))


def _comments_that_stay(document: YamlText, old: Parts, new: Parts) -> list[str]:
    comments = dict(document.comments)
    for name, kind in _SECTIONS.items():
        section = document.root.find(name)
        for entry, key in zip(section.value.entries if section else [], of_kind(old, kind)):
            for start in document.comments_of(entry) if key not in new else []:
                del comments[start]
    return list(comments.values())


def _missing(comments: list[str], content: bytes) -> tuple[str, ...]:
    gone = Counter(comments) - Counter(YamlText(content).comments.values())
    return tuple(comment.strip() for comment in gone.elements())


def _checked(content: bytes, parts: Parts, masks: Any) -> bytes:
    if len(content) > limits.SETTINGS_BYTES:
        raise InputError(f"the site is larger than the limit of {limits.SETTINGS_BYTES >> 20} MiB")
    keys = site_keys(content)
    site, wanted = Site.from_dict({**keys, "masks": None}), [*of_kind(parts, Station).values()]
    wanted_zones = tuple(of_kind(parts, Zone).values())
    if ([*site.stations.values()], site.zones, keys.get("masks") or None) != (wanted, wanted_zones, masks or None):
        raise InputError("the site would not be read back as it is")
    return content


def _edited(document: YamlText, old: Parts, new: Parts) -> bytes:
    # Sections that are there come first, since one may grow at the very place where another is added.
    for name in sorted(_SECTIONS, key=lambda name: document.root.find(name) is None):
        before, after = of_kind(old, _SECTIONS[name]), of_kind(new, _SECTIONS[name])
        added = [_addition(part) for key, part in after.items() if key not in before]
        if before and (section := document.root.find(name)):
            _edit_section(document, section.value, before, after, added)
        elif added:
            document.fill(document.root, name, added)
    return document.edited()


def _addition(part: Part) -> Addition:
    return Addition(one_line(part.name) if isinstance(part, Station) else None, file_keys(part))


def _edit_section(document: YamlText, section: Node, old: Parts, new: Parts, added: list[Addition]) -> None:
    numbers = {key: number for number, key in enumerate(new, 1)}
    for entry, (key, before) in zip(section.entries, old.items(), strict=True):
        if (after := new.get(key)) is None:
            continue
        if entry.key:
            document.update(entry.key, before.name, after.name)
            document.update(entry.value, file_keys(before), file_keys(after))
        else:
            _edit_zone(document, entry, file_keys(before), file_keys(after), numbers[key])
    document.rearrange(section, {index for index, key in enumerate(old) if key not in new}, {len(old): added})


def _edit_zone(document: YamlText, entry: Entry, old: dict[str, Any], new: dict[str, Any], number: int) -> None:
    if entry.value.entries and not entry.value.find("name"):
        old["name"] = f"zone {number}"  # it is called by its place in the list, which a deletion shifts
    if old["polygon"] != new["polygon"] and (polygon := entry.value.find("polygon")) and polygon.value.entries:
        # The file may repeat corners, as a closed polygon does its first.
        old["polygon"] = [_corner(corner.value) for corner in polygon.value.entries]
        if old["polygon"][0] == old["polygon"][-1]:
            new["polygon"] = (*new["polygon"], new["polygon"][0])
    document.update(entry.value, old, new)


def _corner(node: Node) -> tuple[Any, ...]:
    return tuple(parse_yaml(entry.value.word or "") for entry in node.entries)
