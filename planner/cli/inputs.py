"""From arguments to a Planner, and the guard that keeps outputs off inputs."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Iterable

from planner.base import values
from planner.base.errors import InputError, shown
from planner.base.files import StrPath, naming, parse_yaml
from planner.base.values import PoseLike
from planner.config.settings import Config
from planner.core import Planner
from planner.maps.map_file import load_map, map_files
from planner.maps.site import Site, station_named
from planner.maps.site_parts import Station
from planner.plans.export import check_frame

_SEARCHING = ("plan", "tour", "batch", "matrix", "fleet")


def read_site(args: Namespace) -> Site | None:
    """The file is read once, and kept in `args`."""
    if "loaded_site" not in args:
        args.loaded_site = None if args.site is None else Site.load(args.site)
    site: Site | None = args.loaded_site
    return site


def read_place(option: str, words: list[str], site: Site | None = None) -> PoseLike | Station:
    """One word is a station's name, unless it is a number that names none."""
    if len(words) == 1 and ((site and words[0] in site.stations) or not re.fullmatch(r"[-+.,\d]+", words[0])):
        with naming(option):
            return station_named(site, words[0])
    pose = values.as_given(values.pose(option, words))
    if len(pose) == 3:
        values.typed_yaw(option, float(words[2]))
    return pose


def read_config(args: Namespace, default: Config | None = None) -> Config:
    settings = {}
    for setting in args.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes section.key=value, not {shown(setting)}")
        with naming(f"--set {key}"):
            settings[key.strip()] = parse_yaml(value)
    if args.algorithm:
        settings["search.algorithm"] = args.algorithm
    with naming("--set"):
        config = (default or Config()).updated(settings)
    if args.nav2_limits and not args.config:
        raise InputError("--nav2-limits needs Nav2's parameter file as --config")
    return Config.load(*args.config, overrides=settings, nav2_limits=args.nav2_limits) if args.config else config


def make_planner(args: Namespace, config: Config | None = None) -> Planner:
    config = config or read_config(args)
    occupancy = load_map(args.map)
    for path in args.keepout:
        from planner.keepout import with_keepout

        occupancy = with_keepout(occupancy, load_map(path), config)
    site = read_site(args)
    with naming(args.map):
        check_frame(getattr(args, "format", ""), occupancy.origin[2])  # before anything is planned or written
        planner = Planner(occupancy, config, site)
    if args.command in _SEARCHING:
        planner.load_preparation()
    return planner


def check_outputs(args: Namespace, outputs: Iterable[StrPath | None], also_read: StrPath | None = None) -> None:
    """Refuses, before any work, an output that cannot be written, or that is an input or another output."""
    inputs = [path for name in ("queries", "stations", "site") if (path := getattr(args, name, None))]
    inputs += [*args.config, *getattr(args, "plans", []), *([also_read] if also_read else [])]
    masks = [mask.path for mask in site.masks] if (site := read_site(args)) else []
    inputs += [path for yaml_path in (args.map, *args.keepout, *masks) for path in map_files(yaml_path)]
    taken = {_identity(path): f"the input {shown(os.fspath(path))}" for path in inputs}
    for output in outputs:
        if output is None:
            continue
        with naming(output):
            if os.path.isdir(output) or not os.path.basename(output):
                raise InputError("this is a folder; give a file's name")
            if os.path.exists(output) and not os.path.isfile(output):
                continue  # a pipe or a device
            if (identity := _identity(output)) in taken:
                raise InputError(f"writing this would overwrite {taken[identity]}")
            taken[identity] = "another output"
            folder = os.path.dirname(os.path.realpath(output))
            if not os.path.isdir(folder):
                raise InputError("its folder does not exist")
            if not all(os.access(path, os.W_OK) for path in (folder, output) if os.path.exists(path)):
                raise InputError("there is no permission to write this")


def _identity(path: StrPath) -> object:
    """The same for every name of one file."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
