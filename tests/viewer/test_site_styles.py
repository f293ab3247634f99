"""Site files in the styles that people write, edited at random. Each comment's text tells which entry it is in."""

import itertools
import re
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from planner import Config, InputError, Site
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import Draft, new_key
from planner.viewer.site_file import SiteFile
from planner.viewer.site_text import LAYOUT

CORNERS = (0, 0), (4, 0), (5, 2), (4, 4), (0, 4)
NAMES = st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=6).filter(str.strip)


class Typist:
    """Writes values as lines. `owner` is the number of the station or zone that is being written, or 0."""

    def __init__(self, random):
        self.random, self.numbers, self.owner = random, itertools.count(), 0
        self.owners = itertools.count(1)

    def remark(self):
        words = self.random.choice(["", " - a, b]", " {é: '", " 門 😀"])
        return f"# <{self.owner}.{next(self.numbers)}>{words}"

    def end_of_line(self):
        return self.random.choice([" ", "   ", "\t"]) + self.remark() if self.random.random() < 0.4 else ""

    def own_line(self):
        return self.random.choice([[], [], [], [""], [self.remark()]])

    def inline(self, value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key}: {self.inline(inner)}" for key, inner in value.items()) + "}"
        return f"[{', '.join(map(self.inline, value))}]" if isinstance(value, list | tuple) else str(value)

    def lines(self, value, depth, is_in_brackets):
        """The first is to follow a key or dash. Returns them, and whether they are a block."""
        style = self.random.choice(["inline", "brackets"] + ["block"] * 2 * (not is_in_brackets))
        if not isinstance(value, dict | list | tuple) or not value or (style == "inline" and depth > 1):
            return [self.inline(value)], False
        is_block, is_mapping = style == "block" or (style == "inline" and not is_in_brackets), isinstance(value, dict)
        lines = []
        for number, (key, inner) in enumerate(value.items() if is_mapping else enumerate(value), 1):
            lines += self.own_line()
            self.owner = next(self.owners) if depth == 1 else self.owner
            comma = "," * (not is_block and (number < len(value) or self.random.random() < 0.3))
            lines += self.entry(f"{key}:" if is_mapping else "-" * is_block, inner, comma, depth, not is_block)
            self.owner = 0 if depth == 1 else self.owner
        if is_block:
            return lines, True
        opening, closing = "{}" if is_mapping else "[]"
        return [opening + self.end_of_line(), *("  " + line for line in lines), "  " + closing], False

    def entry(self, lead, value, comma, depth, is_in_brackets):
        lines, is_block = self.lines(value, depth + 1, is_in_brackets)
        if not is_block:
            lines[-1] += comma + self.end_of_line()
            return [f"{lead} {lines[0]}".lstrip(), *lines[1:]]
        if lead == "-" and lines[0] and self.random.random() < 0.7:
            return [f"- {lines[0]}", *("  " + line for line in lines[1:])]
        indent = self.random.choice(["  ", "    "] + [""] * (lead != "-" and not isinstance(value, dict)))
        head = (lead + self.end_of_line()).replace("-\t", "- ")  # libyaml takes a tab after a dash for indentation
        return [head, *(indent + line for line in lines)]

    def site(self):
        random = self.random
        stations = {
            name: {"x": number, "y": "2.50"} | random.choice([{}, {"yaw": 1}, {"yaw": "~"}, {"yaw": 0, "approach": 1}])
            for number, name in enumerate(random.sample(["dock", "007", "no", "'a #b'", "Süd"], random.randint(0, 3)))
        }
        zones = []
        for number in range(random.randint(0, 4)):
            keys = [("polygon", CORNERS + CORNERS[:1] * random.randint(0, 1))]
            keys += random.sample([("keepout", "yes"), ("cost", 50), ("max_speed", 0.5)], random.randint(1, 2))
            keys += [("name", f"area {number}")] * random.randint(0, 1)
            zones.append(dict(random.sample(keys, len(keys))))
        keys = {"format": "octile-site/1", "stations": stations, "zones": zones}
        lines, _ = self.lines({key: value for key, value in keys.items() if value or random.random() < 0.5}, 0, False)
        newline = random.choice(["\n", "\r\n"])
        text = newline.join(random.choice([[], ["---"]]) + lines + self.own_line()) + random.choice([newline, ""])
        return (random.choice(["", "\ufeff"]) + text).encode(), newline


def edited(draft, random, name):
    """Returns the draft, and the key of the part that was changed."""
    key, action = random.choice([*draft.parts, None]), random.randrange(6)
    if key is None:
        new = random.choice([Station(name, 1.0, 1e-5), Zone(name, CORNERS[:3], keepout=True)])
        return draft.with_item(new_key(), new), None
    part = draft.parts[key]
    if action == 0:
        return draft.without(key), None
    if isinstance(part, Station):
        changes = [{"x": 7.5}, {"yaw": 2.0}, {"yaw": None, "approach": None}, {"dwell": 3.0}]
    else:
        at, polygon = random.randrange(len(part.polygon)), part.polygon
        nearby = polygon[at][0] + 0.1, polygon[at][1] + 0.2
        changes = [
            {"polygon": (*polygon[:at], *put, *polygon[at + 1 :])} for put in ([nearby], [], [polygon[at], nearby])
        ]
        changes += [{"cost": None}, {"max_speed": None, "direction": 1.0}, {"keepout": not part.keepout}]
    return draft.with_item(key, replace(part, **({"name": name} if action == 1 else random.choice(changes)))), key


def comments_in(content):
    return set(re.findall(r"# <\d+\.\d+>", content.decode()))


@settings(max_examples=400)
@given(random=st.randoms(use_true_random=True), names=st.lists(NAMES, min_size=1, max_size=4))
def test_a_saved_file_means_the_edited_site_and_keeps_all_that_was_not_edited(tmp_path_factory, random, names):
    path = tmp_path_factory.getbasetemp() / "styled.site.yaml"
    original, newline = Typist(random).site()
    path.write_bytes(original)
    file = SiteFile(str(path))
    draft, owners = Draft(Config(), file.saved_parts, unnamed=file.unnamed), dict(enumerate(file.saved_parts, 1))
    touched = set()
    for name in names:
        try:
            draft, key = edited(draft, random, name)
            touched.add(key)
        except InputError:
            continue
    losses = file.losses(draft.parts)
    file.save(draft.parts, losses)

    site, saved = Site.load(path), path.read_bytes()
    parts = sorted(draft.parts.values(), key=lambda part: isinstance(part, Zone))
    assert [*site.stations.values(), *site.zones] == parts
    assert LAYOUT not in losses
    for comment in comments_in(original) - comments_in(saved):
        key = owners.get(int(comment[3:].split(".")[0]))
        assert key is not None
        assert key not in draft.parts or (key in touched and any(loss.startswith(comment) for loss in losses))
    # A line that has a comment of an entry that was not edited is as it was, but for a comma.
    kept_lines = saved.replace(b",", b"").decode().split(newline)
    for line in original.replace(b",", b"").decode().split(newline):
        key = (found := re.search(r"# <(\d+)\.", line)) and owners.get(int(found[1]))
        assert key not in draft.parts or key in touched or line in kept_lines
    if newline.encode() in original:
        assert saved.count(b"\n") == saved.count(newline.encode())
    assert saved.startswith(b"\xef\xbb\xbf") == original.startswith(b"\xef\xbb\xbf")
