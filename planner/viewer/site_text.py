"""The text of a site file, with the page's stations and zones in place of those that it was read with."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import yaml

from planner import InputError, Site
from planner.base import limits
from planner.base.files import SETTINGS_VALUES, parse_yaml
from planner.maps.site import FORMAT
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import Part, file_keys, of_kind
from planner.viewer.yaml_text import YamlText, is_block, one_line

EMPTY_SITE = f"format: {FORMAT}\n".encode()

_SECTIONS: dict[str, type[Part]] = {"stations": Station, "zones": Zone}
Parts = Mapping[int, Part]


class SiteText(NamedTuple):
    content: bytes
    keeps_layout: bool


def site_text(original: bytes, old: Parts, new: Parts) -> SiteText:
    """`old` is what `original` holds. Raises an InputError if no file that can be read again holds `new`."""
    if old == new:
        return SiteText(original, keeps_layout=True)
    # Editing in place fails on a few layouts, such as JSON, or a value that others share by an anchor.
    with suppress(ValueError, yaml.YAMLError):
        return SiteText(_checked(_edited(original.decode(), old, new), new), keeps_layout=True)
    text = _edited(EMPTY_SITE.decode(), {}, new)
    if masks := parse_yaml(original, as_ros=True).get("masks"):
        text += "masks:\n" + "".join(f"- {one_line(mask)}\n" for mask in masks)
    return SiteText(_checked(text, new), keeps_layout=False)


def _checked(text: str, parts: Parts) -> bytes:
    content = text.encode()
    if len(content) > limits.SETTINGS_BYTES:
        raise InputError(f"the site is larger than the limit of {limits.SETTINGS_BYTES >> 20} MiB")
    site = Site.from_dict({**parse_yaml(content, SETTINGS_VALUES, as_text=True), "masks": None})
    if [*site.stations.values(), *site.zones] != [*of_kind(parts, Station).values(), *of_kind(parts, Zone).values()]:
        raise InputError("the site would not be read back as it is")
    return content


def _edited(text: str, old: Parts, new: Parts) -> str:
    document, missing = YamlText(text), []
    sections = {key.value: (key, value) for key, value in document.root.value}
    for name, kind in _SECTIONS.items():
        before, after = of_kind(old, kind), of_kind(new, kind)
        if before == after:
            continue
        if name not in sections:
            missing += [f"{name}:", *map(_line, after.values())]
        elif is_block(sections[name][1]):
            _edit_section(document, sections[name][1], before, after)
        else:
            document.refill(*sections[name], [_line(part) for part in after.values()])
    document.append(document.root, missing)
    return document.edited()


def _edit_section(document: YamlText, section: yaml.Node, old: Parts, new: Parts) -> None:
    numbers = {key: number for number, key in enumerate(new, 1)}
    for index, (entry, (key, before)) in enumerate(zip(section.value, old.items(), strict=True)):
        if (after := new.get(key)) is None:
            document.remove(section, index)
        elif isinstance(before, Station):
            if after.name != before.name:
                document.replace(entry[0], after.name)
            document.update(entry[1], file_keys(before), file_keys(after))
        else:
            # A zone without a name is called by its place in the list, which a deletion shifts.
            is_named = any(name.value == "name" for name, _ in entry.value)
            name_as_read = before.name if is_named else f"zone {numbers[key]}"
            document.update(entry, file_keys(before) | {"name": name_as_read}, file_keys(after))
    document.append(section, [_line(part).lstrip() for key, part in new.items() if key not in old])


def _line(part: Part) -> str:
    keys = one_line(file_keys(part))
    return f"  {one_line(part.name)}: {keys}" if isinstance(part, Station) else f"- {keys}"
