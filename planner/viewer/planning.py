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


class Question(NamedTuple):
    config: Config
    site: Site
    """Without stations: `places` holds those that count, so moving another rebuilds nothing."""
    places: tuple[Place, ...] = ()
    approach_m: float | None = None


@dataclass(eq=False)
class Ground:
    """The planner for one robot and one set of zones."""

    planner: Planner
    site: Site
    remarks: list[str]
    """On zones and masks that have no effect."""
    version: int = field(default_factory=new_key)

    def suits(self, question: Question) -> bool:
        return self.planner.config == question.config and _is_same(self.site, question.site)

    @cached_property
    def regions(self) -> Ints:
        return self.planner.regions()


@dataclass(frozen=True, eq=False)
class Answer:
    question: Question
    ground: Ground
    plan: Plan | None = None
    tightest_spot: tuple[float, float] | None = None
    seconds: float | None = None
    problem: Diagnosis | None = None


class Planning:
    """`answer` is to the last question, or to an earlier one while `is_busy`. It never goes back to an older one."""

    def __init__(
        self,
        occupancy: OccupancyMap,
        keepouts: Sequence[OccupancyMap],
        question: Question,
        on_change: Callable[[], None],
    ) -> None:
        self._map, self._keepouts, self._on_change = occupancy, keepouts, on_change
        self._question, self._ground = question, self._build(question)
        self._ground.planner.load_preparation()  # only here, because none is saved for what the page then edits
        self.answer = Answer(question, self._ground)
        self.reached: tuple[Ground, int | None] | None = None
        """The region that `find_region` last found, and on which ground."""
        # An explanation can take seconds and cannot be cancelled, so it must not hold up the next search.
        self._searches, self._details, self._labelling = LatestJob(), LatestJob(), LatestJob()
        self._labelled: tuple[Ground, complex] | None = None

    @property
    def is_busy(self) -> bool:
        return self.answer.question is not self._question

    def ask(self, question: Question) -> None:
        if question != self._question or not _is_same(question.site, self._question.site):
            self._question = question
            self._searches.submit(partial(self._search, question), self._receive)

    def find_region(self, start: complex) -> None:
        ground = self.answer.ground

        def receive(label: int | None) -> None:
            self.reached = ground, label
            self._on_change()

        if self._labelled != (ground, start):
            self._labelled = ground, start
            self._labelling.submit(lambda _: region_reached(ground.planner.costmap, ground.regions, start), receive)

    def _build(self, question: Question) -> Ground:
        occupancy, remarks, logger = self._map, [], logging.getLogger("planner")

        def divert(record: logging.LogRecord) -> bool:
            """Dragging a zone off the map would repeat its warning in the terminal at every step."""
            if record.levelno >= logging.WARNING:
                remarks.append(record.getMessage())
            return record.levelno < logging.WARNING

        logger.addFilter(divert)
        try:
            for mask in self._keepouts:
                occupancy = with_keepout(occupancy, mask, question.config)
            return Ground(Planner(occupancy, question.config, question.site), question.site, remarks)
        finally:
            logger.removeFilter(divert)

    def _search(self, question: Question, cancel: Signal) -> tuple[Answer, PlanningError | None]:
        try:
            if not self._ground.suits(question):
                self._ground = self._build(question)
            return _answer(question, self._ground, cancel), None
        except PlanningError as failure:
            return Answer(question, self._ground, problem=Diagnosis(failure.reason.replace("_", " "))), failure
        except (InputError, MemoryError) as error:
            return Answer(question, self._ground, problem=Diagnosis(str(error) or "there is not enough memory")), None
        except Exception:
            logging.getLogger("planner").exception("the planner failed")
            return Answer(question, self._ground, problem=Diagnosis("the planner failed; see the terminal")), None

    def _receive(self, outcome: tuple[Answer, PlanningError | None]) -> None:
        answer, failure = outcome
        if failure and failure.reason == "cancelled":
            self.answer = replace(self.answer, ground=answer.ground)
        else:
            self.answer = answer
            asyncio.get_running_loop().call_later(_PAUSE_BEFORE_DETAILS_SECONDS, self._add_details, answer, failure)
        self._on_change()

    def _add_details(self, answer: Answer, failure: PlanningError | None) -> None:
        def receive(detailed: Answer) -> None:
            if self.answer is answer:
                self.answer = detailed
                self._on_change()

        if self.answer is answer and not self.is_busy:
            self._details.submit(lambda _: _detailed(answer, failure), receive)


def _is_same(site: Site, other: Site) -> bool:
    """Masks that were read again compare equal, whatever their images now hold."""
    return site.zones == other.zones and site.masks is other.masks


def _answer(question: Question, ground: Ground, cancel: Signal) -> Answer:
    if not question.places:
        return Answer(question, ground)
    start, *via, goal = question.places
    began = time.perf_counter()
    plan = ground.planner.plan(start, goal, via, cancel=cancel, approach=question.approach_m)
    return Answer(question, ground, plan, seconds=time.perf_counter() - began)


def _detailed(answer: Answer, failure: PlanningError | None) -> Answer:
    if failure:
        return replace(answer, problem=failure.diagnosis)
    return replace(answer, tightest_spot=answer.ground.planner.tightest_spot(answer.plan)) if answer.plan else answer
