"""Plain objects with the fields of ROS messages, for the code that needs no ROS."""

from types import SimpleNamespace as Fields

from tests.ros.harness import At, write_cloud, write_grid, write_pose, write_scan, write_transform


def header(frame=""):
    return Fields(frame_id=frame, stamp=None)


def pose():
    return Fields(position=Fields(x=0.0, y=0.0, z=0.0), orientation=Fields(x=0.0, y=0.0, z=0.0, w=0.0))


def pose_stamped():
    return Fields(header=header(), pose=pose())


def stamped(*at):
    return write_pose(pose_stamped(), At(*at))


def transform(*at):
    parts = pose()
    message = Fields(header=header(), transform=Fields(translation=parts.position, rotation=parts.orientation))
    return write_transform(message, "", At(*at)).transform


def empty_grid():
    return Fields(header=header(), info=Fields(origin=pose()))


def grid(occupancy):
    return write_grid(empty_grid(), occupancy)


def path(poses=(), frame="map"):
    return Fields(header=header(frame), poses=[stamped(*row, frame) for row in poses])


def scan(ranges, frame="laser"):
    return write_scan(Fields(header=header()), ranges, frame)


def cloud(points, frame="camera"):
    return write_cloud(Fields(header=header()), Fields, points, frame)


def cone(metres, least=0.05, most=4.0, field_of_view=0.5, frame="laser"):
    return Fields(header=header(frame), range=metres, min_range=least, max_range=most, field_of_view=field_of_view)
