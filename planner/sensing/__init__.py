"""What sensors mark on a map, and the rays that erase it."""
