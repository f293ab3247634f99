"""The page of `planner view`. Its state and logic are plain Python; only `page/` and `server.py` need NiceGUI."""
