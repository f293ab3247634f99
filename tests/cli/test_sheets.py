import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError
from planner.base import limits
from planner.cli.sheets import NamedPlace, Query, read_queries, read_stations, text_cell

SHEET = "name,start_x,start_y,start_yaw,goal_x,goal_y,goal_yaw\ndock,1.5,-2,0.25,3,4,\nbüro,5,6,,7,8.125,-1e-3\n"
QUERIES = [Query("dock", (1.5, -2, 0.25), (3, 4)), Query("büro", (5, 6), (7, 8.125, -0.001))]


def saved(folder, content):
    (folder / "sheet.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "sheet.csv"


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        SHEET.replace("\n", "\r"),
        SHEET.replace(",", ";").replace(".", ","),
        SHEET.replace(",", "\t"),
        SHEET.replace(",", " , "),
        SHEET.replace("start_x", "Start X (m)").replace("goal_yaw", "GoalYaw [rad]"),
        SHEET.replace("\n", ",note\n"),
        SHEET.replace("\n", "\n\n,,,\n"),
        'Night shift, "hall 2\n\n' + SHEET,
        SHEET.replace("-2", "\N{MINUS SIGN}2"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read_queries(saved(tmp_path, text)) == QUERIES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHEET.replace("goal_y,", "gaol_y,"), "'goal_y' is missing"),
        (SHEET.replace("name", "Goal X"), "'goal_x' twice"),
        (SHEET.replace("goal_yaw", "goal_yaw (deg)"), "hold radians"),
        (SHEET.replace("goal_yaw", "goal_theta"), "must be named 'goal_yaw'"),
        (SHEET.replace("8.125", "8,125"), "line 3 has 8 cells"),
        (SHEET.replace("8.125", '"8,125"'), "line 3: 'goal_y' must be a finite number, not '8,125'"),
        (SHEET.replace(",", ";").replace("8.125", "8,125"), "decimal mark"),
        (SHEET.replace("8.125", "nan"), "line 3: 'goal_y'"),
        (SHEET.replace("8.125", ""), "line 3: 'goal_y'"),
        (SHEET.replace("dock", '"dock'), "quote"),
        (SHEET + "Total,6.5,4,,10,12.125,", "line 4, 'Total', looks like sums"),
        (SHEET.splitlines()[0], "no rows"),
        (SHEET.encode("cp1252"), "UTF-8"),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"sheet\.csv: .*{message}"):
        read_queries(saved(tmp_path, text))


def test_rows_without_names_are_numbered(tmp_path):
    assert read_queries(saved(tmp_path, "goal_x,goal_y,start_x,start_y\n3,4,1,2")) == [("query-0001", (1, 2), (3, 4))]
    assert read_stations(saved(tmp_path, "Y;X\n1;2\n3;4")) == [NamedPlace("1", (2, 1)), NamedPlace("2", (4, 3))]


def test_too_many_stations_are_refused(tmp_path):
    with pytest.raises(InputError, match="limit"):
        read_stations(saved(tmp_path, "x,y\n" + "1,2\n" * (limits.STATIONS + 1)))


@given(st.text(" \t\r\n=+-@;,\"'a1"), st.sampled_from(",;"))
def test_text_never_becomes_a_formula(text, delimiter):
    (cells,) = csv.reader([f"x,{text_cell(text)},y"], delimiter=delimiter)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert delimiter == ";" or len(cells) == 3


@given(st.lists(st.tuples(st.integers(0, 110), st.integers(0, 9), st.text(',;"\n\r\0.e-1x', max_size=4)), max_size=3))
def test_a_damaged_sheet_raises_only_input_errors(tmp_path_factory, edits):
    text = SHEET
    for at, removed, added in edits:
        text = text[:at] + added + text[at + removed :]
    try:
        assert read_queries(saved(tmp_path_factory.getbasetemp(), text))
    except InputError as error:
        assert "\n" not in str(error)


def test_a_stations_heading_is_read_only_for_a_robot_that_has_one(tmp_path):
    assert read_stations(saved(tmp_path, "x,y,yaw\n1,2,3"), with_yaws=True) == [NamedPlace("1", (1, 2, 3))]
    assert read_stations(saved(tmp_path, "x,y,yaw,theta\n1,2,90,90")) == [NamedPlace("1", (1, 2))]
    with pytest.raises(InputError, match="'theta' must be named 'yaw'"):
        read_stations(saved(tmp_path, "x,y,theta\n1,2,3"), with_yaws=True)
