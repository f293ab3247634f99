"""The motion model and turning radius of the lattice file that Smac Lattice names."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import StrPath, naming, read_bytes

_SAMPLE_PATH = re.compile(r"(?:^|/)(0\.5|1)m_turning_radius/(ackermann|diff|omni)/output\.json$")
_FOLDERS_TRIED = 8


class LatticeMotion(NamedTuple):
    motion_model: str
    turning_radius_m: float
    origin: str
    """How it is known, for the notice."""


DEFAULT_LATTICE = LatticeMotion("ackermann", 0.5, "Nav2's default")


class _Metadata(msgspec.Struct):
    motion_model: str
    turning_radius: float


class _LatticeFile(msgspec.Struct):
    lattice_metadata: _Metadata


def find_lattice(key: str, value: Any, parameter_file: StrPath) -> LatticeMotion:
    """The path is often one on the robot, so its last parts are also tried beside the parameter file."""
    if not isinstance(value, str):
        raise InputError(f"'{key}' must be a file's path, not {shown(value)}")
    if not value:
        return DEFAULT_LATTICE
    folder, parts = Path(parameter_file).parent, PurePosixPath(value).parts
    endings = [Path(*parts[-count:]) for count in range(_FOLDERS_TRIED, 0, -1)]
    for path in folder / value, *(folder / ending for ending in endings):
        if os.path.isfile(path):
            return _read(path)
    if sample := _SAMPLE_PATH.search(value):
        return LatticeMotion(sample[2], float(sample[1]), "by the name of Nav2's sample")
    raise InputError(
        f"'{key}' names {shown(value)}, which is neither there nor beside this file; copy it here, "
        "or give --set robot.min_turning_radius=METRES (0 if the robot turns on the spot)"
    )


def _read(path: Path) -> LatticeMotion:
    with naming(path):
        try:
            metadata = msgspec.json.decode(read_bytes(path, limits.PLAN_BYTES), type=_LatticeFile).lattice_metadata
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"not a lattice file: {error}") from None
        return LatticeMotion(
            values.choice("motion_model", metadata.motion_model, ("ackermann", "diff", "omni")),
            values.metres("turning_radius", metadata.turning_radius),
            f"from {path}",
        )
