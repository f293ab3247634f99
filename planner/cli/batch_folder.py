"""A batch's folder: a plan file a query, summary.csv, and the journal that lets a stopped batch go on."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from planner.base.errors import InputError, PlanningError
from planner.base.files import StrPath, naming, write_text
from planner.batch import Result
from planner.cli.sheets import Query, text_cell
from planner.core import Planner
from planner.plans.plan import Plan

SOLVED, FAULTY = "ok", "planner_fault"

_NO_SITE = "none"
_NAME_BYTES = 120
_SAFE_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w[\w .-]*", re.IGNORECASE)
_DRAFT = re.compile(r"\.[0-9a-f]{32}\.partial")
_WORTH_RETRYING = ("timeout", "cancelled", FAULTY)


class _Outcome(NamedTuple):
    """A line of the journal."""

    query_digest: str
    status: str
    length: str = ""
    cost: str = ""
    file_digest: str = ""


def _digest(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _site_digest(planner: Planner) -> str:
    """Of each cell's rules, masks included. Keepouts count with the map, and stations with the queries."""
    zones = planner.costmap.zones
    if not zones.indices.size:
        return _NO_SITE
    rules = [zones.rules[name].tolist() for name in ("max_speed", "slowness", "directions", "cost")]
    return _digest(ascii(rules).encode()) + _digest(zones.indices.tobytes())


def _entries(header: str) -> list[str]:
    """A journal from before there were sites has none."""
    return [*header.split(), f"site={_NO_SITE}"][:4]


def file_names(queries: Sequence[Query], suffix: str) -> list[str]:
    """A file name of its own for each query, whatever their order, also where the file system ignores letter case.

    A name that is unsafe or shared gets `~` and a digest of its query. No safe name has a `~`.
    """

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold()

    uses = Counter(folded(query.name + suffix) for query in queries)
    uses["summary.csv"] += 1
    repeats: Counter[str] = Counter()
    names = []
    for query in queries:
        stem = query.name
        if not _SAFE_NAME.fullmatch(stem) or len(stem.encode()) > _NAME_BYTES or uses[folded(stem + suffix)] > 1:
            words = re.sub(r"\W+", "_", stem).strip("_")[: _NAME_BYTES // 4] or "query"
            stem = f"{words}~{_digest(repr(tuple(query)).encode())}"
            repeats[stem] += 1
            stem += f"~{repeats[stem]}" if repeats[stem] > 1 else ""
        names.append(stem + suffix)
    return names


class BatchFolder:
    """Nothing is written before `recording`, and summary.csv is there only once the batch is finished."""

    def __init__(self, path: StrPath, planner: Planner, queries: Sequence[Query], format: str = "yaml") -> None:
        self._path, self._queries, self._format = Path(path), queries, format
        self.summary, self._journal = self._path / "summary.csv", self._path / ".journal"
        self._files = file_names(queries, ".csv" if format == "csv" else ".yaml")
        self._outcomes: list[_Outcome | None] = [None] * len(queries)
        occupancy = planner.map
        frame = occupancy.name, occupancy.data.shape, occupancy.resolution, occupancy.origin, occupancy.occupied_from
        self._made_with = {
            "map": _digest(ascii(frame).encode()) + _digest(occupancy.data.data),
            "configuration": _digest(msgspec.json.encode(planner.config)),
            "format": format,
            "site": _site_digest(planner),
        }

    def replaceable_files(self) -> list[Path]:
        """The files already there that the batch may replace."""
        with naming(self._path):
            if not self._path.exists():
                return []
            ours = {name.casefold() for name in (*self._files, self.summary.name, self._journal.name)}
            found = [path for path in self._path.iterdir() if path.name.casefold() in ours]
            for path in found:
                if path.is_symlink() or not path.is_file():
                    raise InputError(f"{path.name!r} is in the way, and is not a plain file")
            return found

    def resume(self) -> None:
        """Takes as finished each query that the journal has, if it and its plan file are unchanged."""
        with naming(self._path):
            if not self._journal.exists():
                return
            header, *lines = self._journal.read_text("ascii", "replace").split("\n")
            for entry, digest in itertools.zip_longest(self._header().split(), _entries(header)):
                if entry != digest:
                    what = entry.partition("=")[0]
                    raise InputError(f"this folder was made with another {what}; give a new one, or drop --resume")
            # The last line is empty, or was cut short by a kill.
            rows = (line.split(",") for line in lines[:-1])
            known = {row[0]: _Outcome(*row) for row in rows if len(row) == len(_Outcome._fields)}
            for row in range(len(self._queries)):
                outcome = known.get(self._query_digest(row))
                if outcome and outcome.status not in _WORTH_RETRYING and outcome.file_digest == self._file_digest(row):
                    self._outcomes[row] = outcome

    def waiting(self) -> list[int]:
        """The rows that are still to be planned."""
        return [row for row, outcome in enumerate(self._outcomes) if outcome is None]

    @contextmanager
    def recording(self) -> Iterator[Callable[[int, Result], None]]:
        """Gives a function that saves one row's result."""
        with naming(self._path):
            self._path.mkdir(parents=True, exist_ok=True)
            for name in filter(_DRAFT.fullmatch, os.listdir(self._path)):  # left by a kill
                (self._path / name).unlink()
            self.summary.unlink(missing_ok=True)
            self._rewrite_journal()
            journal = self._journal.open("ab", buffering=0)

        def record(row: int, result: Result) -> None:
            outcome = self._outcomes[row] = self._save(row, result)
            with naming(self._journal):
                journal.write(f"{','.join(outcome)}\n".encode())

        with journal:
            yield record

    def finish(self) -> Counter[str]:
        """Writes summary.csv, and counts the queries of each status."""
        self._rewrite_journal()  # in the sheet's order, so that the folder does not show how often it was resumed
        lines, statuses = ["name,status,length,cost,file\n"], Counter[str]()
        for query, file, outcome in zip(self._queries, self._files, self._outcomes):
            if outcome:
                statuses[outcome.status] += 1
                saved = file if outcome.status == SOLVED else ""
                lines.append(f"{text_cell(query.name)},{outcome.status},{outcome.length},{outcome.cost},{saved}\n")
        write_text(self.summary, "".join(lines))
        return statuses

    def _save(self, row: int, result: Result) -> _Outcome:
        path = self._path / self._files[row]
        if not isinstance(result, Plan):
            with naming(path):
                path.unlink(missing_ok=True)  # an earlier batch's plan must not pass for this one's
            return _Outcome(self._query_digest(row), result.reason if isinstance(result, PlanningError) else FAULTY)
        text = result.dumps(self._format)
        write_text(path, text)
        figures = f"{result.length:.6f}", f"{result.cost:.6f}"
        return _Outcome(self._query_digest(row), SOLVED, *figures, _digest(text.encode()))

    def _header(self) -> str:
        return " ".join(f"{what}={digest}" for what, digest in self._made_with.items())

    def _rewrite_journal(self) -> None:
        lines = [self._header(), *(",".join(outcome) for outcome in self._outcomes if outcome)]
        write_text(self._journal, "\n".join(lines) + "\n")

    def _query_digest(self, row: int) -> str:
        return _digest(repr((self._files[row], *self._queries[row][1:])).encode())

    def _file_digest(self, row: int) -> str:
        with suppress(FileNotFoundError):
            return _digest((self._path / self._files[row]).read_bytes())
        return ""
