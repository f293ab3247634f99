"""An animated GIF of timed plans."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from planner.base.errors import InputError
from planner.base.files import StrPath, replacing
from planner.core import Planner
from planner.drawing import body_outline
from planner.picture.canvas import Canvas
from planner.picture.site import draw_site
from planner.plans.plan import Plan

_FRAME_SECONDS, _MOST_FRAMES, _LEAST_SPEED_UP = 0.1, 150, 2
_LAST_FRAME_SECONDS = 1.5
_MOST_NAMED = 30
_INK = "#23272e"
_COLOURS = [tuple(colour) for colour in colormaps["tab10"](np.arange(10), bytes=True)[:, :3].tolist()]


def draw_film(path: StrPath, planner: Planner, plans: Sequence[Plan], names: Sequence[str] = ()) -> None:
    """Films robots on their paths, sped up to last at most 15 seconds.

    Args:
        path: The GIF file.
        planner: For the map and its site.
        plans: Timed, and on one clock.
        names: To write beside the robots.

    Raises:
        InputError: There is no plan, one is untimed, or the file cannot be written.

    >>> from planner import Config
    >>> timed = Planner(office.map, Config().updated({"motion.max_speed": 1}))
    >>> draw_film("film.gif", timed, [timed.plan((2, 2), (3, 2))])
    """
    if not plans:
        raise InputError("a film needs one or more plans")
    seconds = max(plan.duration or 0 for plan in plans)
    speed_up = max(math.ceil(seconds / (_FRAME_SECONDS * _MOST_FRAMES)), _LEAST_SPEED_UP)
    times = np.append(np.arange(0, seconds, _FRAME_SECONDS * speed_up), seconds)
    samples, tracks = (
        [plan.sample(times) for plan in plans],
        [plan.poses[:, 0] + 1j * plan.poses[:, 1] for plan in plans],
    )
    canvas = Canvas(planner.costmap, np.concatenate(tracks))
    if site := planner.site:
        draw_site(canvas, site)
    colours = [_COLOURS[number % len(_COLOURS)] for number in range(len(plans))]
    for track, colour in zip(tracks, colours):
        canvas.axes.plot(track.real, track.imag, "-x", markevery=[-1], color=np.array(colour) / 255, lw=0.8, alpha=0.6)
    backdrop = canvas.render(f"{len(plans)} robots, at {speed_up} times their speed")
    bodies = []
    for plan, (x, y, yaw) in zip(plans, map(np.transpose, samples)):
        outline = body_outline(plan.robot, plan.motion_model.turns_body)
        bodies.append(canvas.to_pixels((x + 1j * y)[:, None] + np.exp(1j * yaw)[:, None] * outline))
    # One palette for all frames, so that only what moves is stored.
    still = backdrop.quantize(200, dither=Image.Dither.NONE)

    def frame(index: int) -> Image.Image:
        draw = ImageDraw.Draw(picture := still.copy())
        for body, colour in zip(bodies, colours):
            draw.polygon([(at.real, at.imag) for at in body[index].tolist()], colour, _INK)
        for body, name in zip(bodies, names if len(plans) <= _MOST_NAMED else ()):
            label = "".join(filter(str.isprintable, name))[:20]
            draw.text((body[index].real.max() + 2, body[index].imag.min() - 8), label, _INK)
        draw.text((12, 8), f"{times[index]:.0f} s", _INK, font_size=18)
        return picture

    milliseconds = [1000 * _FRAME_SECONDS] * (len(times) - 1) + [1000 * _LAST_FRAME_SECONDS]
    later = map(frame, range(1, len(times)))
    with replacing(path) as draft:
        frame(0).save(draft, "GIF", save_all=True, append_images=later, duration=milliseconds, loop=0)
