"""The largest inputs accepted. docs/limits.md lists them for users."""

MAP_CELLS = 500_000_000
ADDRESSES = 1 << 29  # as many cells as the search's queue tells apart, with the rows rounded up to whole bands
REACH_CELLS = 4_000  # clearance is kept as 16 bits of sixteenths of a cell
SETTINGS_BYTES = 1 << 20
PLAN_BYTES = 64 << 20
YAML_DEPTH = 32
YAML_MAPPING_KEYS = 10_000
FOOTPRINT_CORNERS = 256
WAYPOINTS = 500_000
MOTION = 10_000  # each motion limit, in its own unit
OVERLAPPING_DIRECTIONS = 8  # of one-way zones, in one cell
STATIONS = 10_000
FLEET_ROBOTS = 500
COORDINATE_METRES = 1e12
SHEET_BYTES = 64 << 20
