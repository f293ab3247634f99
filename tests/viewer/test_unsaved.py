import os
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from planner import Config, InputError, Site
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import new_key
from planner.viewer.session import Session
from tests.viewer.support import in_event_loop

FILE = Path("warehouse.site.yaml")


@pytest.fixture
def state(folder, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(path := tmp_path_factory.mktemp("state")))
    return path / "octile-planner" / "unsaved"


def start():
    return Session("warehouse.yaml", Config(), str(FILE))


def by_name(session):
    return {part.name: part for part in session.draft.parts.values()}


def edit(session, name, /, **changes):
    """Changes a part, deletes it if there are no changes, or adds a station."""
    key = next((key for key, part in session.draft.parts.items() if part.name == name), new_key())
    part = session.draft.parts.get(key, Station(name, 3.0, 3.0))
    session.change(session.draft.with_item(key, replace(part, **changes)) if changes else session.draft.without(key))
    session.sync_with_disk()


@in_event_loop
async def test_edits_are_private_are_offered_only_on_their_site_and_go_when_saved(state):
    first = start()
    edit(first, "dock", name="bay")
    edit(first, "crossing")
    edit(first, "new", x=4.0)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (state, *state.iterdir())] == [0o700, 0o600]
    assert Session("warehouse.yaml", Config(), "other.yaml").offers == []
    second = Session("warehouse.yaml", Config(), os.path.abspath(FILE))
    second.restore(*second.offers)
    assert list(second.draft.parts.values()) == list(first.draft.parts.values())
    assert len(start().offers) == 1
    second.save_site()
    assert (list(state.iterdir()), "bay" in Site.load(FILE).stations) == ([], True)


@in_event_loop
async def test_an_offer_lasts_until_it_is_answered_and_viewers_keep_their_own(state):
    first, second = start(), start()
    edit(first, "one", x=4.0)
    edit(second, "two", x=5.0)
    third = start()
    edit(third, "three", x=6.0)
    third.save_site()
    third.discard(third.offers[0])
    assert len(start().offers) == 1
    first.sync_with_disk()
    second.sync_with_disk()
    assert len(start().offers) == 2


@in_event_loop
async def test_edits_to_a_file_that_has_changed_lose_neither_version(state):
    session = start()
    edit(session, "dock", x=2.2)
    edit(session, "packing")
    edit(session, "A5", y=17.0)
    FILE.write_text(FILE.read_text().replace("dock: {x: 2.0", "dock: {x: 2.5").replace("x: 38.2", "x: 38.1"))
    later = start()
    later.restore(*later.offers)
    session.read_site_again(keeps_edits=True)
    for parts in by_name(later), by_name(session):
        assert [parts[name].pose[:2] for name in ("dock", "dock (2)", "packing", "A5")] == [
            (2.5, 2),
            (2.2, 2),
            (38.1, 12.5),
            (16, 17),
        ]


@in_event_loop
async def test_the_site_of_a_file_that_went_missing_is_kept_whole(state):
    session = start()
    FILE.unlink()
    edit(session, "A5")
    with pytest.raises(InputError, match="not on disk"):
        session.read_site_again()
    later = start()
    later.restore(*later.offers)
    assert by_name(later) == by_name(session) and len(by_name(later)) == 15


@in_event_loop
async def test_a_state_folder_that_cannot_be_written_is_a_refusal_until_it_can(state):
    state.parent.write_text("")
    session = start()
    session.sync_with_disk()
    assert not session.refusals
    edit(session, "A5")
    assert str(state) in next(iter(session.refusals.values()))
    state.parent.unlink()
    session.sync_with_disk()
    assert (session.refusals, len(start().offers)) == ({}, 1)


@in_event_loop
async def test_edits_of_the_first_format_open_and_damaged_ones_are_left_with_a_warning(state, caplog):
    edit(start(), "A5")
    (path,) = state.iterdir()
    sample = (Path(__file__).parent / "samples" / "octile-edits-1.json").read_bytes()
    path.write_bytes(sample[:99])
    assert (start().offers, path.exists(), path.name in caplog.text) == ([], True, True)
    path.write_bytes(sample)
    session = start()
    session.restore(*session.offers)
    parts = by_name(session)
    assert (parts["packing"], "A5" in parts) == (Station("packing", 38, 12.5, 1), False)
    assert parts["spill"] == Zone("spill", ((1, 1), (2, 1), (2, 2)), max_speed=0.2)
