"""The plan's figures, or why there is no plan."""

from __future__ import annotations

import math

from nicegui import ui

from planner.viewer.page.labels import in_page_words
from planner.viewer.planning import Planning, Result

_FIGURES = ("length", "duration", "clearance", "planned in")


class Summary:
    def __init__(self, planning: Planning) -> None:
        self._planning, self._figures = planning, []
        with ui.element().classes("summary") as self._box:
            with ui.element().classes("figures"):
                for name in _FIGURES:
                    with ui.element():
                        ui.label(name).classes("caption")
                        self._figures.append(ui.label().classes(f"figure {name.split()[0]}"))
            self._message = ui.label().classes("message").props("role=status")
            ui.label("Planning… The first plan with each algorithm compiles it.").classes("waiting")

    def refresh(self) -> None:
        result = self._planning.result
        for label, text in zip(self._figures, _figures(result)):
            label.text = text or "-"
        self._message.text = _message(result)
        self._box.classes(replace="summary" + " failed" * bool(result.problem))


def _figures(result: Result) -> list[str | None]:
    if not (plan := result.plan) or result.seconds is None:
        return [None] * len(_FIGURES)
    return [
        f"{plan.length:.2f} m",
        None if plan.duration is None else f"{plan.duration:.1f} s",
        f"{plan.min_clearance:.2f} m" if math.isfinite(plan.min_clearance) else None,
        f"{result.seconds:.2f} s" if result.seconds >= 1 else f"{1000 * result.seconds:.1f} ms",
    ]


def _message(result: Result) -> str:
    if result.problem:
        return f"No plan: {in_page_words(result.problem.message)}"
    if not (plan := result.plan):
        return "Place a start and a goal to see a plan."
    facts = {
        f"Planned with {plan.algorithm}": True,
        f"changes of gear: {len(plan.cusps)}": plan.cusps,
        f"backs {plan.escape_length:.2f} m out from the start": plan.escape_length,
        f"ends {plan.goal_offset:.2f} m from the goal": plan.goal_offset,
    }
    return "; ".join(fact for fact, holds in facts.items() if holds)
