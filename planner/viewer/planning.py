"""Keeps a plan up to date with the draft, off the event loop."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from planner import Config, InputError, OccupancyMap, Plan, Planner, PlanningError, Site
from planner.base.arrays import Ints
from planner.base.deadline import Signal
from planner.base.errors import Diagnosis
from planner.drawing import region_reached
from planner.keepout import with_keepout
from planner.maps.site import Place
from planner.viewer.draft import new_key
from planner.viewer.latest import LatestJob

# Explaining a failure or finding the tightest spot can take longer than planning, so it waits for a drag to pause.
_PAUSE_BEFORE_DETAILS_SECONDS = 0.1


class Request(NamedTuple):
    config: Config
    site: Site
    """Without stations: `places` holds those that count, so moving another rebuilds nothing."""
    places: tuple[Place, ...] = ()
    approach_m: float | None = None


@dataclass(eq=False)
class Setup:
    """The planner for one robot and one set of zones."""

    planner: Planner
    site: Site
    remarks: list[str]
    """On zones and masks that have no effect."""
    version: int = field(default_factory=new_key)

    def suits(self, request: Request) -> bool:
        return self.planner.config == request.config and _is_same(self.site, request.site)

    @cached_property
    def regions(self) -> Ints:
        return self.planner.regions()


@dataclass(frozen=True, eq=False)
class Result:
    request: Request
    setup: Setup
    plan: Plan | None = None
    tightest_spot: tuple[float, float] | None = None
    seconds: float | None = None
    problem: Diagnosis | None = None
    suspects: tuple[complex, ...] = ()
    """The stops that a failure may be about."""


class Planning:
    """`result` is of the last request, or of an earlier one while `is_busy`. It never goes back to an older one."""

    def __init__(
        self,
        occupancy: OccupancyMap,
        keepouts: Sequence[OccupancyMap],
        request: Request,
        on_change: Callable[[], None],
    ) -> None:
        self._map, self._keepouts, self._on_change = occupancy, keepouts, on_change
        self._request, self._setup = request, self._build(request)
        self._setup.planner.load_preparation()  # only here, because none is saved for what the page then edits
        self.result = Result(request, self._setup)
        self.reached: tuple[Setup, int | None] | None = None
        """The region that `find_region` last found, and for which setup."""
        # An explanation can take seconds and cannot be cancelled, so it must not hold up the next search.
        self._searches, self._details, self._labelling = LatestJob(), LatestJob(), LatestJob()
        self._labelled: tuple[Setup, complex] | None = None

    @property
    def is_busy(self) -> bool:
        return self.result.request is not self._request

    def submit(self, request: Request) -> None:
        if request != self._request or not _is_same(request.site, self._request.site):
            self._request = request
            self._searches.submit(partial(self._search, request), self._receive)

    def find_region(self, start: complex) -> None:
        setup = self.result.setup

        def receive(label: int | None) -> None:
            self.reached = setup, label
            self._on_change()

        if self._labelled != (setup, start):
            self._labelled = setup, start
            self._labelling.submit(lambda _: region_reached(setup.planner.costmap, setup.regions, start), receive)

    def _build(self, request: Request) -> Setup:
        occupancy, remarks, logger = self._map, [], logging.getLogger("planner")

        def capture(record: logging.LogRecord) -> bool:
            """Dragging a zone off the map would repeat its warning in the terminal at every step."""
            if record.levelno >= logging.WARNING:
                remarks.append(record.getMessage())
            return record.levelno < logging.WARNING

        logger.addFilter(capture)
        try:
            for mask in self._keepouts:
                occupancy = with_keepout(occupancy, mask, request.config)
            return Setup(Planner(occupancy, request.config, request.site), request.site, remarks)
        finally:
            logger.removeFilter(capture)

    def _search(self, request: Request, cancel: Signal) -> tuple[Result, PlanningError | None]:
        try:
            if not self._setup.suits(request):
                self._setup = self._build(request)
            return _plan(request, self._setup, cancel), None
        except PlanningError as failure:
            return Result(request, self._setup, problem=Diagnosis(failure.reason.replace("_", " "))), failure
        except (InputError, MemoryError) as error:
            return Result(request, self._setup, problem=Diagnosis(str(error) or "there is not enough memory")), None
        except Exception:
            logging.getLogger("planner").exception("the planner failed")
            return Result(request, self._setup, problem=Diagnosis("the planner failed; see the terminal")), None

    def _receive(self, outcome: tuple[Result, PlanningError | None]) -> None:
        result, failure = outcome
        if failure and failure.reason == "cancelled":
            self.result = replace(self.result, setup=result.setup)
        else:
            self.result = result
            asyncio.get_running_loop().call_later(_PAUSE_BEFORE_DETAILS_SECONDS, self._add_details, result, failure)
        self._on_change()

    def _add_details(self, result: Result, failure: PlanningError | None) -> None:
        def receive(detailed: Result) -> None:
            if self.result is result:
                self.result = detailed
                self._on_change()

        if self.result is result and not self.is_busy:
            self._details.submit(lambda _: _detailed(result, failure), receive)


def _is_same(site: Site, other: Site) -> bool:
    """Masks that were read again compare equal, whatever their images now hold."""
    return site.zones == other.zones and site.masks is other.masks


def _plan(request: Request, setup: Setup, cancel: Signal) -> Result:
    if not request.places:
        return Result(request, setup)
    start, *via, goal = request.places
    began = time.perf_counter()
    plan = setup.planner.plan(start, goal, via, cancel=cancel, approach=request.approach_m)
    return Result(request, setup, plan, seconds=time.perf_counter() - began)


def _detailed(result: Result, failure: PlanningError | None) -> Result:
    if failure:
        start, *later = (complex(*map(float, place[:2])) for place in result.request.places)
        suspects = (start,) if failure.reason.startswith("start") else tuple(later)
        return replace(result, problem=failure.diagnosis, suspects=suspects)
    return replace(result, tightest_spot=result.setup.planner.tightest_spot(result.plan)) if result.plan else result
