"""What an edit did to the plan besides what was asked."""

from __future__ import annotations

from collections.abc import Iterator

from planner.base.errors import shown
from planner.maps.site_parts import Zone
from planner.viewer.draft import Draft, driving_rules, of_kind


def consequences(before: Draft, after: Draft) -> Iterator[str]:
    earlier_stops = before.stops
    for key, stop in after.stops.items():
        if key in earlier_stops and (station := before.station_of(earlier_stops[key])) and not after.station_of(stop):
            docking = ", so the plan no longer docks there" if station.approach else ""
            yield f"The {stop.role.replace('via', 'via point')} is no longer station {shown(station.name)}{docking}."
    for key, zone in of_kind(after.items, Zone).items():
        earlier = before.items.get(key)
        if earlier is not zone and isinstance(earlier, Zone) and driving_rules(zone) - driving_rules(earlier):
            if zone.keepout:
                yield f"Zone {shown(zone.name)} is a keepout. Its other rules take effect when you untick Keepout."
            elif earlier.keepout:
                yield f"Zone {shown(zone.name)} is no longer a keepout, so that its rule takes effect."
