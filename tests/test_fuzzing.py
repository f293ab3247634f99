"""Damaged files give an InputError of one line, or are read; nothing else may happen."""

import random

import numpy as np
import pytest
from PIL import Image

from planner import Config, InputError, load_map
from tests.config.ros_params.test_move_base import COMMON
from tests.config.ros_params.test_nav2 import CAR
from tests.support import OFFICE, ROOT

PIECES = [
    *(bytes([byte]) for byte in b"[]{}:,-#&*!|>'\"%?\t\n\r \0\xff"),
    *b".nan .inf 1e999 -0 0x 0b_ 1_ ~ null true 2020-13-45 2020-01-01 <<: &a *a !!binary !!set".split(),
    *b"!!int !!timestamp !!omap !!bool !!float [[]] {} --- = 1e-320".split(),
    b"9" * 5000,
]


def damaged(content, count):
    rng = random.Random(0)
    for _ in range(count):
        parts = content.split(b" ")
        parts[rng.randrange(len(parts))] = rng.choice(PIECES) + rng.choice([b"", b"\n", b" 1\n"])
        changed = bytearray(b" ".join(parts) if rng.random() < 0.5 else content)
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(changed) + 1)
            changed[at : at + rng.randrange(5)] = rng.choice([*PIECES, b"", rng.randbytes(1)])
        yield changed


def refusals(read, path, contents):
    count = 0
    for content in contents:
        path.write_bytes(content)
        try:
            read()
        except InputError as error:
            assert len(str(error).splitlines()) == 1 and len(str(error)) < 600, content
            count += 1
    return count


@pytest.mark.parametrize(
    "text", [CAR, COMMON, (ROOT / "config/car.yaml").read_text()], ids=["nav2", "move_base", "ours"]
)
def test_a_damaged_configuration_raises_only_input_error(tmp_path, text):
    path = tmp_path / "c.yaml"
    assert 100 < refusals(lambda: Config.load(path), path, damaged(text.encode(), 600)) < 600


def test_a_damaged_map_file_raises_only_input_error(tmp_path):
    Image.new("L", (2, 2)).save(tmp_path / "office.png")
    path = tmp_path / "m.yaml"
    assert 100 < refusals(lambda: load_map(path), path, damaged(OFFICE.read_bytes(), 600)) < 600


@pytest.mark.parametrize("suffix", ["png", "pgm", "bmp", "gif", "jpg"])
def test_a_cut_or_damaged_image_raises_only_input_error(tmp_path, suffix):
    image, path = tmp_path / f"m.{suffix}", tmp_path / "m.yaml"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 24), np.uint8)).save(image)
    path.write_text(f"image: {image.name}\nresolution: 1\norigin: [0, 0, 0]")
    whole = image.read_bytes()
    cuts = [whole[:length] for length in range(0, len(whole) - 40, 17)]
    assert refusals(lambda: load_map(path), image, cuts) == len(cuts)
    refusals(lambda: load_map(path), image, damaged(whole, 100))
