"""Reads our settings from Nav2's and move_base's parameter files, as those stacks would."""
