import unicodedata

from hypothesis import example, given
from hypothesis import strategies as st

from planner.cli.batch_folder import file_names
from planner.cli.sheets import Query

AWKWARD = ["a", "A", "../a", "/a", "a\\b", "..", ".journal", "NUL", "con.x", "summary", "é", "e\u0301", "語" * 99, "-a"]


def test_a_plain_name_is_the_files_name():
    assert file_names([Query("dock 3.büro", (0, 0), (1, 1))], ".yaml") == ["dock 3.büro.yaml"]


@given(st.lists(st.tuples(st.sampled_from(AWKWARD) | st.text(min_size=1), st.integers(0, 2))))
@example([(name, 0) for name in AWKWARD * 2])
def test_every_query_has_a_file_of_its_own_in_the_folder_whatever_the_order(rows):
    queries = [Query(name, (x, 0), (1, 1)) for name, x in rows]
    names = file_names(queries, ".csv")
    assert len({unicodedata.normalize("NFC", name).casefold() for name in [*names, "summary.csv"]}) == len(rows) + 1
    assert not any(set(name) & set("/\\:\0") or name[0] in ".-=+@" or len(name.encode()) > 255 for name in names)
    assert set(zip(queries, names)) == set(zip(queries[::-1], file_names(queries[::-1], ".csv")))
