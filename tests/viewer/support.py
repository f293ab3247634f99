import asyncio
import functools
import shlex
from pathlib import Path

import numpy as np
from PIL import Image

from planner.cli import main


def in_event_loop(test):
    return functools.wraps(test)(lambda *arguments, **named: asyncio.run(test(*arguments, **named)))


async def until(condition):
    async def poll():
        while not condition():
            await asyncio.sleep(0.002)

    await asyncio.wait_for(poll(), 300)  # the first plan may have to compile


def output_of(command):
    """The bytes that a `planner plan ... -o FILE` command line writes."""
    program, *arguments = shlex.split(command)
    assert (program, main(arguments)) == ("planner", 0)
    return Path(arguments[-1]).read_bytes()


def save_map(name, is_wall, origin=(0, 0, 0), resolution=0.05):
    Image.fromarray(np.where(is_wall[::-1], np.uint8(0), np.uint8(254))).save(f"{name}.pgm")
    Path(f"{name}.yaml").write_text(f"image: {name}.pgm\nresolution: {resolution}\norigin: {list(origin)}\n")
    return f"{name}.yaml"
