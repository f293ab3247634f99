import pytest

from planner import Config, InputError
from planner.maps.site_parts import Station
from planner.viewer.draft import Stop
from planner.viewer.gestures import Gestures, Grip
from planner.viewer.session import Session
from planner.viewer.viewport import Viewport
from tests.support import OFFICE
from tests.viewer.support import in_event_loop

SQUARE = (2, 4), (4, 4), (4, 2), (2, 2)


class Hand:
    """Places are in metres, as complex numbers. A pixel is 2 cm."""

    def __init__(self):
        self.session = Session(str(OFFICE), Config())
        self.gestures = Gestures(self.session, Viewport(10 + 6j, 0.02, 1000 + 600j))

    def drag(self, first, *later, tool=None, grip=None, number=0):
        if tool:
            self.session.use(tool)
        self.gestures.press(self.gestures.viewport.to_pixels(first), grip and Grip(grip, self.key, number))
        for place in later:
            self.gestures.move(self.gestures.viewport.to_pixels(place))
        self.gestures.release()

    @property
    def key(self):
        return max(self.session.draft.items)

    @property
    def last(self):
        return self.session.draft.items[self.key]


@in_event_loop
async def test_a_whole_drag_is_one_step_of_undo():
    hand = Hand()
    hand.drag(2 + 2j)
    hand.session.use("move")
    hand.drag(2 + 2j, 3 + 2j, 4 + 2j, 5 + 3j, grip="body")
    hand.session.undo()
    assert hand.last == Stop("start", 2, 2)
    hand.session.redo()
    assert hand.last == Stop("start", 5, 3)


@pytest.mark.parametrize(("pointer", "yaw"), [(3 + 2.5j, 0.46), (2.02 + 3j, 1.5708), (2.05 + 2j, None)])
@in_event_loop
async def test_a_heading_snaps_to_eighths_of_a_turn_and_is_cleared_on_its_marker(pointer, yaw):
    hand = Hand()
    hand.drag(2 + 2j, 3 + 2j, tool="goal")
    hand.drag(2.7 + 2j, pointer, grip="heading")
    assert hand.last == Stop("goal", 2, 2, yaw)


@in_event_loop
async def test_a_stop_dropped_on_a_station_stands_for_it_until_that_is_deleted():
    hand = Hand()
    hand.drag(5 + 6j, 6 + 6j, tool="station")
    station = hand.key
    hand.drag(2 + 2j, tool="start")
    hand.drag(5.1 + 6.1j, tool="goal")
    assert hand.session.draft.places == ((2, 2), Station("station 1", 5, 6, 0))
    hand.session.change(hand.session.draft.without(station))
    assert hand.session.draft.places == ((2, 2), (5, 6, 0))


@in_event_loop
async def test_a_corner_cannot_be_dropped_where_the_zone_would_cross_itself():
    hand = Hand()
    hand.drag(2 + 4j, 4 + 2j, tool="zone")
    with pytest.raises(InputError, match="crosses itself"):
        hand.drag(2 + 4j, 3 + 4.5j, 6 + 3j, grip="corner")
    assert (hand.last.polygon, len(hand.session.undoable), hand.session.redoable) == (SQUARE, 1, [])
    hand.drag(2 + 4j, 6 + 3j, 1 + 5j, grip="corner")
    assert hand.last.polygon == ((1, 5), *SQUARE[1:])


@in_event_loop
async def test_dragging_a_zone_pans_until_it_is_selected():
    hand = Hand()
    hand.drag(2 + 4j, 4 + 2j, tool="zone")
    hand.session.select(None)
    hand.drag(3 + 3j, 4 + 3j, grip="body")
    assert (hand.last.polygon, hand.gestures.viewport.centre) == (SQUARE, pytest.approx(9 + 6j))
    hand.drag(3 + 3j, grip="body")
    hand.drag(3 + 3j, 3.1 + 3j, grip="body")
    assert hand.last.polygon == tuple((x + 0.1, y) for x, y in SQUARE)


@in_event_loop
async def test_undo_takes_back_a_corner_and_a_zone_needs_three():
    hand = Hand()
    hand.session.use("zone")
    for corner in 1 + 1j, 2 + 1j, 2 + 2j:
        hand.drag(corner)
    hand.session.undo()
    with pytest.raises(InputError, match="at least 3 corners"):
        hand.gestures.close_zone()
    hand.drag(3 + 3j)
    hand.gestures.close_zone()
    assert hand.last.polygon == ((1, 1), (2, 1), (3, 3))
