"""Plays a timed plan by the clock, at whatever rate the page is redrawn."""

from __future__ import annotations

import time
from collections.abc import Callable

from nicegui import ui

from planner.viewer.page.controls import icon_button, row
from planner.viewer.planning import Planning


class Playback:
    def __init__(self, planning: Planning, redraw: Callable[[], None]) -> None:
        self._planning, self._redraw = planning, redraw
        self._advanced_at: float | None = None
        """None while it is paused."""
        with row().classes("playback") as self._controls:
            self._button = icon_button("play_arrow", "Play or pause", self._play_or_pause)
            self._share = ui.slider(min=0, max=1, step=0.001, value=0, on_change=redraw).props("dense aria-label=Time")
            self._clock = ui.label().classes("clock")
            self._rate = ui.toggle({1: "1x", 4: "4x", 16: "16x"}, value=1).props("dense no-caps unelevated size=sm")
        self._hint = ui.label("Give the robot a top speed to time the plan and play it.").classes("playback caption")

    @property
    def seconds(self) -> float | None:
        """The moment to show the robot at; None unless the plan is timed."""
        return (self._share.value or 0) * self._duration if self._duration else None

    @property
    def _duration(self) -> float:
        plan = self._planning.result.plan
        return (plan and plan.duration) or 0

    def refresh(self) -> None:
        self._advance()
        is_timed = self._planning.result.request.config.motion.max_speed is not None
        self._controls.visible, self._hint.visible = is_timed, not is_timed
        self._button.enabled = self._share.enabled = self._duration > 0
        self._button.icon = "play_arrow" if self._advanced_at is None else "pause"
        self._clock.text = f"{self.seconds or 0:.1f} s"

    def _play_or_pause(self) -> None:
        self._advanced_at = time.monotonic() if self._advanced_at is None else None
        if self._share.value == 1:
            self._share.value = 0
        self._redraw()

    def _advance(self) -> None:
        """Moving the slider asks for the next redraw."""
        if self._advanced_at is None:
            return
        before, self._advanced_at = self._advanced_at, time.monotonic()
        if self._duration:
            played_seconds = (self.seconds or 0) + self._rate.value * (self._advanced_at - before)
            self._share.value = min(played_seconds / self._duration, 1)
        if self._share.value == 1 or not self._duration:
            self._advanced_at = None
