"""`planner matrix`"""

from __future__ import annotations

from argparse import Namespace

import numpy as np

from planner.base.errors import InputError
from planner.base.files import write_text
from planner.cli.console import DONE, counted, say, show
from planner.cli.inputs import check_outputs, make_planner, read_config, read_site
from planner.cli.sheets import NamedPlace, read_stations, text_cell


def run(args: Namespace) -> int:
    check_outputs(args, [args.output])
    config, site = read_config(args), read_site(args)
    if args.stations is not None:
        stations = read_stations(args.stations, site, with_yaws=args.seconds or config.planner.searches_headings)
    elif site and site.stations:
        stations = [NamedPlace(name, station) for name, station in site.stations.items()]
    else:
        raise InputError("matrix needs STATIONS.csv, or a --site with stations")
    planner = make_planner(args, config)
    costs = (planner.duration_matrix if args.seconds else planner.cost_matrix)([station.place for station in stations])
    names = [text_cell(station.name) for station in stations]
    numbers = ",%.6f" * len(names) + "\n"
    text = f"name,{','.join(names)}\n" + "".join(name + numbers % tuple(row) for name, row in zip(names, costs))
    if args.output is None:
        show(text)
    else:
        write_text(args.output, text)
    summary = f"{'seconds' if args.seconds else 'costs'} between {counted(len(names), 'station')}"
    if apart := int(np.count_nonzero(np.triu(np.isinf(costs + costs.T), 1))):
        most_apart = stations[np.isinf(costs + costs.T).sum(axis=1).argmax()]
        summary += f"; no way joins {counted(apart, 'pair')} (inf), and {most_apart.name!r} is in the most"
    say(summary)
    return DONE
