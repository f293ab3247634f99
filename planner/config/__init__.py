"""Settings, footprints, and the parameter files of ROS stacks."""
