"""Sheets of queries and stations, as spreadsheets save them."""

from __future__ import annotations

import csv
import io
import itertools
import logging
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import StrPath, naming, read_bytes
from planner.maps import site_parts
from planner.maps.site import Place, Site, station_named

_TITLE_LINES = 50
_OUR_UNIT = re.compile(r"[(\[]\s*(m|met(er|re)s?|rad|radians?)\s*[)\]]|[ _](m|rad)$")
_OTHER_HEADING = re.compile(r"(start|goal|).*(yaw|theta|heading|angle|orientation)")
_OTHER_CONFIG = re.compile(r"conf|cfg|yaml|footprint|radius")


class Query(NamedTuple):
    name: str
    start: tuple[float, ...] | site_parts.Station
    goal: tuple[float, ...] | site_parts.Station


class Job(NamedTuple):
    query: Query
    config_path: str | None


class NamedPlace(NamedTuple):
    name: str
    place: Place


def read_queries(path: StrPath, site: Site | None = None) -> list[Query]:
    """Columns start_x, start_y, goal_x and goal_y; name, start_yaw and goal_yaw are optional.

    With a site, the columns start and goal may name stations in place of those numbers.
    """
    with naming(path):
        return [query for query, _ in _queries(path, site, "query-{:04}")]


def read_jobs(path: StrPath, site: Site | None = None) -> list[Job]:
    """As `read_queries`. The optional column config names a robot's file, from the sheet's folder."""
    with naming(path):
        rows = list(itertools.islice(_queries(path, site, "robot-{}", "config"), limits.FLEET_ROBOTS + 1))
        if len(rows) > limits.FLEET_ROBOTS:
            raise InputError(f"there are more than the limit of {limits.FLEET_ROBOTS:,} robots")
    folder = os.path.dirname(path)
    return [
        Job(query, os.path.join(folder, row["config"].replace("\\", "/")) if row["config"] else None)
        for query, row in rows
    ]


def _queries(path: StrPath, site: Site | None, unnamed: str, *more: str) -> Iterator[tuple[Query, dict[str, str]]]:
    required, optional = ("start_x", "start_y", "goal_x", "goal_y"), ("name", "start_yaw", "goal_yaw", *more)
    sheet = _Sheet(path, required, optional, site, {"start_": "start", "goal_": "goal"})
    for number, row in enumerate(sheet.rows(), 1):
        yield Query(row["name"] or unnamed.format(number), sheet.place(row, "start_"), sheet.place(row, "goal_")), row


def read_stations(path: StrPath, site: Site | None = None, *, with_yaws: bool = False) -> list[NamedPlace]:
    """Columns x and y; name and yaw are optional. With a site, the name of one of its stations is enough."""
    with naming(path):
        sheet = _Sheet(path, ("x", "y"), ("name", "yaw") if with_yaws else ("name",), site, {"": "name"})
        rows = itertools.islice(sheet.rows(), limits.STATIONS + 1)
        stations = [NamedPlace(row["name"] or str(number), sheet.place(row, "")) for number, row in enumerate(rows, 1)]
        if len(stations) > limits.STATIONS:
            raise InputError(f"there are more than the limit of {limits.STATIONS:,} stations")
        return stations


def text_cell(text: str) -> str:
    """Text as a CSV cell that no spreadsheet runs as a formula, not even one that splits at semicolons."""
    one_line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
    text = re.sub(r'(^|;)(?=[ "]*[-+=@])', r"\1'", one_line)
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text


def _column_key(heading: str) -> str:
    """The same for start_x, Start X, startX and start-x (m)."""
    return re.sub(r"[\s_.#-]", "", _OUR_UNIT.sub("", heading.strip().lower()))


class _Sheet:
    def __init__(
        self,
        path: StrPath,
        required: tuple[str, ...],
        optional: tuple[str, ...],
        site: Site | None,
        naming_columns: dict[str, str],
    ) -> None:
        """`naming_columns` holds, by the prefix of a pose's columns, the column that may name a station instead."""
        self._path, self._site = path, site
        self._naming_columns = naming_columns if site and site.stations else {}
        try:
            text = read_bytes(path, limits.SHEET_BYTES).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError("not text in UTF-8; save the sheet as 'CSV UTF-8'") from None
        self._lines = io.StringIO(text, newline=None)
        self._line = 0
        self._decimal_mark = ""
        self._delimiter, self._headings = self._find_header(required)
        self._names = (*required, *optional, *self._naming_columns.values())
        self._columns = self._find_columns()

    def _find_header(self, required: tuple[str, ...]) -> tuple[str, list[str]]:
        """The first line that names the required columns. The delimiter is the one with which it does."""
        fewest_missing = list(required)
        for line in itertools.islice(self._lines, _TITLE_LINES):
            self._line += 1
            for delimiter in ",;\t|":
                try:
                    headings = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                except csv.Error:
                    continue
                keys = set(map(_column_key, headings))
                named = tuple(prefix for prefix, column in self._naming_columns.items() if column in keys)
                missing = [name for name in required if _column_key(name) not in keys and not name.startswith(named)]
                if not missing:
                    return delimiter, headings
                fewest_missing = min(fewest_missing, missing, key=len)
        others = f" (or {', '.join(self._naming_columns.values())})" if self._naming_columns else ""
        raise InputError(
            f"no header line names the columns {', '.join(required)}{others}: '{fewest_missing[0]}' is missing"
        )

    def _find_columns(self) -> dict[str, int]:
        wanted = {_column_key(name): name for name in self._names}
        columns: dict[str, int] = {}
        ignored = []
        for index, heading in enumerate(self._headings):
            name = wanted.get(_column_key(heading))
            if name in columns:
                raise InputError(f"line {self._line} names the column '{name}' twice")
            if name:
                columns[name] = index
            elif heading.strip():
                ignored.append(heading)
        for heading in ignored:
            # To ignore such a column would plan to the wrong heading.
            match = _OTHER_HEADING.match(_column_key(heading))
            name = wanted.get(f"{match[1]}yaw") if match else None
            if name and name not in columns:
                raise InputError(f"the column {shown(heading)} must be named '{name}', and hold radians")
            # And to ignore this one would plan for the wrong body.
            if "config" in self._names and "config" not in columns and _OTHER_CONFIG.search(_column_key(heading)):
                raise InputError(f"the column {shown(heading)} must be named 'config' if it holds robots' files")
        if ignored:
            logging.getLogger("planner").info("%s: ignored the columns %s", self._path, shown(ignored))
        return columns

    def rows(self) -> Iterator[dict[str, str]]:
        reader = csv.reader(self._lines, delimiter=self._delimiter, skipinitialspace=True)
        header_line, absent, count = self._line, dict.fromkeys(self._names, ""), 0
        try:
            for cells in reader:
                self._line = header_line + reader.line_num
                if not "".join(cells).strip() or cells == self._headings:
                    continue
                if "".join(cells[len(self._headings) :]).strip():
                    raise InputError(
                        f"line {self._line} has {len(cells)} cells under {len(self._headings)} headings; "
                        f"is there a stray {self._delimiter!r} in a name or a number?"
                    )
                row = absent | {name: cells[at].strip() for name, at in self._columns.items() if at < len(cells)}
                if any("\n" in cell and cell.count(self._delimiter) >= len(cells) - 1 for cell in cells):
                    raise InputError(f"a quote that is left open swallows rows, up to line {self._line}")
                if count > 1 and row["name"].lower().rstrip(":") in ("total", "totals", "sum"):
                    raise InputError(f"line {self._line}, {shown(row['name'])}, looks like sums; remove or rename it")
                count += 1
                yield row
        except csv.Error as error:
            raise InputError(f"line {header_line + reader.line_num} is not valid CSV: {error}") from None
        if not count:
            raise InputError("there are no rows under the header")

    def place(self, row: dict[str, str], prefix: str) -> tuple[float, ...] | site_parts.Station:
        axes = ("x", "y", "yaw") if row.get(prefix + "yaw") else ("x", "y")
        column = self._naming_columns.get(prefix, "")
        try:
            if row.get(column) and not any(row[prefix + axis] for axis in axes):
                return station_named(self._site, row[column])
            if row.get(column) and prefix:
                raise InputError(
                    f"'{column}' names a station, so '{prefix}x', '{prefix}y' and '{prefix}yaw' must be empty"
                )
            return tuple([self._number(prefix + axis, row[prefix + axis]) for axis in axes])
        except InputError as error:
            raise InputError(f"line {self._line}: {error}") from None

    def _number(self, column: str, cell: str) -> float:
        # Where commas do not separate cells, they may be decimal marks. Beside decimal points they might be thousands.
        mark = "," if "," in cell and self._delimiter != "," else "." if "." in cell else ""
        self._decimal_mark = self._decimal_mark or mark
        if mark and mark != self._decimal_mark:
            raise InputError(f"'{column}' is {shown(cell)}, but the decimal mark so far was '{self._decimal_mark}'")
        text = cell.replace("\N{MINUS SIGN}", "-")
        if mark == "," and re.fullmatch(r"[-+]?\d*,\d*([eE][-+]?\d+)?", text):
            text = text.replace(",", ".")
        number = values.number(column, text)
        if abs(number) > limits.COORDINATE_METRES:
            raise InputError(f"'{column}' must be within {limits.COORDINATE_METRES:g} of 0, not {shown(cell)}")
        return values.typed_yaw(column, number) if column.endswith("yaw") else number
