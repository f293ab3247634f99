"""The planners, and what they share."""
