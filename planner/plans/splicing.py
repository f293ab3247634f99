"""Cuts timed plans, joins them, and adds waits. None of this moves the track."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

import numpy as np

from planner.base.arrays import Floats, Indices, wrapped
from planner.plans.data import PlanData
from planner.plans.path import check_count
from planner.plans.sampling import distances, poses_at, step_lengths

Timed = TypeVar("Timed", bound=PlanData)

_COLUMNS = ("poses", "reverse", "times", "speeds", "yaw_rates")
_INSTANT_SECONDS = 1e-6  # what a plan file can tell apart


def timing_of(plan: PlanData) -> tuple[Floats, Floats, Floats]:
    """Its times, speeds and yaw rates."""
    assert plan.times is not None and plan.speeds is not None and plan.yaw_rates is not None
    return plan.times, plan.speeds, plan.yaw_rates


def cut_at(plan: Timed, seconds: Floats) -> Timed:
    """The same motion, with a waypoint at each of these times. They are in order, and strictly within steps."""
    times, speeds, yaw_rates = timing_of(plan)
    check_count(len(times) + len(seconds))
    ends, poses = times.searchsorted(seconds), poses_at(plan, seconds)
    new_speeds, turns = np.interp(seconds, times, speeds), wrapped(np.diff(plan.poses[:, 2]))[ends - 1]
    rates = np.sign(turns) * np.interp(seconds, times, abs(yaw_rates))
    np.divide(new_speeds * turns, step_lengths(plan)[ends - 1], out=rates, where=new_speeds > 0)
    poses[:, 2] = wrapped(poses[:, 2])
    added = poses, plan.reverse[ends], seconds, new_speeds, rates
    columns: dict[str, Any] = {name: np.insert(getattr(plan, name), ends, new, 0) for name, new in zip(_COLUMNS, added)}
    stops = [stop + int(ends.searchsorted(stop, "right")) for stop in plan.stops]
    return dataclasses.replace(plan, **columns, stops=stops)


def rest_after(plan: Timed, seconds: float) -> Timed:
    times = timing_of(plan)[0]
    first = min(int(times.searchsorted(seconds - _INSTANT_SECONDS)), len(times) - 1)
    if times[first] > seconds + _INSTANT_SECONDS:
        plan = cut_at(plan, np.array([seconds]))
    columns: dict[str, Any] = {name: getattr(plan, name)[first:].copy() for name in _COLUMNS}
    columns["times"] -= columns["times"][0]
    columns["reverse"][0] = False
    along_m = distances(plan)
    left_m = float(along_m[-1] - along_m[first])
    return dataclasses.replace(
        plan,
        **columns,
        stops=[stop - first for stop in plan.stops if stop >= first],
        length=left_m,
        cost=plan.cost * left_m / plan.length if plan.length else 0.0,
        escape_length=max(plan.escape_length - float(along_m[first]), 0.0),
        start_offset=0.0,
        bound=None,
    )


def followed_by(plan: Timed, onward: Timed) -> Timed:
    """The second starts at rest where the first ends. Both keep that waypoint, and it is no stop."""
    columns: dict[str, Any] = {name: np.concatenate([getattr(plan, name), getattr(onward, name)]) for name in _COLUMNS}
    joint = len(plan.poses)
    columns["times"][joint:] += columns["times"][joint - 1]
    return dataclasses.replace(
        plan,
        **columns,
        stops=[*plan.stops, *(joint + stop for stop in onward.stops)],
        length=plan.length + onward.length,
        cost=plan.cost + onward.cost,
        expansions=plan.expansions + onward.expansions,
        min_clearance=min(plan.min_clearance, onward.min_clearance),
        goal_offset=onward.goal_offset,
        bound=None,
    )


def retimed(plan: Timed, arrivals: Floats, waits: Floats, speeds: Floats) -> tuple[Timed, Indices]:
    """With new times and speeds at its waypoints, and waits at some. Also returns where each waypoint now is."""
    _, old_speeds, yaw_rates = timing_of(plan)
    rates = yaw_rates * np.divide(speeds, old_speeds, out=np.ones(len(speeds)), where=old_speeds > 0)
    counts = 1 + (waits > 0)
    places, sources = counts.cumsum() - counts, np.repeat(np.arange(len(counts)), counts)
    times, reverse, ends_of_waits = arrivals[sources], plan.reverse[sources], places[waits > 0] + 1
    times[ends_of_waits] += waits[waits > 0]
    reverse[ends_of_waits] = False
    columns: dict[str, Any] = dict(
        zip(_COLUMNS, (plan.poses[sources], reverse, times, speeds[sources], rates[sources]))
    )
    return dataclasses.replace(plan, **columns, stops=places[plan.stops].tolist()), places
