"""Small Nav2 parameter files."""

BOX = ((0.5, 0.4), (0.5, -0.4), (-0.5, -0.4), (-0.5, 0.4))
BOX_TEXT = str([list(corner) for corner in BOX])
COSTMAP = "global_costmap/global_costmap"


def node(name, **parameters):
    return {name: {"ros__parameters": parameters}}


def costmap(**parameters):
    return node(COSTMAP, **parameters)


def planner(kind, **parameters):
    return node("planner_server", planner_plugins=["Main"], Main={"plugin": f"some_package::{kind}", **parameters})


DISC = costmap(robot_radius=0.3)
