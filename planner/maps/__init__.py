"""The occupancy grid, its frame, its layers and its files."""
