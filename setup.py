"""The package's metadata. It is here, not in pyproject.toml, because colcon reads only this file."""

from pathlib import Path

from setuptools import find_packages, setup

PYVRP = "pyvrp>=0.11.3,<0.15"
# It has no wheel for Python 3.10 on Arm, where the tests that need it are skipped.
PYVRP_AS_WHEEL = f"{PYVRP}; platform_machine != 'aarch64' or python_version >= '3.11'"
NICEGUI = "nicegui>=3.4,<4"

setup(
    name="octile-planner",
    version="0.2.0",
    description="A fast, safe global path planner for mobile robots: octile A* and Hybrid-A* on ROS maps",
    long_description=(Path(__file__).parent / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["planner", "planner.*"]),
    package_data={"planner": ["py.typed"], "planner.viewer.page": ["*.css", "*.js"]},
    install_requires=[
        "matplotlib>=3.6",
        "msgspec>=0.18.5",
        "numba>=0.60",
        "numpy>=1.26",
        "pillow>=10.1",
        "platformdirs>=3",
        "pyyaml>=6",
        "tqdm>=4.60",
    ],
    extras_require={
        "dask": ["distributed>=2024.1"],
        "tours": [PYVRP],
        "view": [NICEGUI],
        "test": [
            "distributed>=2024.1",
            "hypothesis",
            NICEGUI,
            "ompl>=2; sys_platform == 'linux'",
            "playwright",
            "pytest>=7",
            "pytest-xdist",
            PYVRP_AS_WHEEL,
            "scipy",
            "shapely>=2",
            "websockets>=15",
        ],
        "lint": ["import-linter>=2.6", "mypy", NICEGUI, "ruff", "types-PyYAML", "types-tqdm"],
        "bench": [
            "networkx",
            NICEGUI,
            "opencv-python-headless",
            "playwright",
            "pyastar2d",
            PYVRP_AS_WHEEL,
            "scipy",
            "toppra",
        ],
    },
    entry_points={"console_scripts": ["planner = planner.cli:main", "planner_server = planner.ros.ros2_node:main"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/octile_planner"]),
        ("share/octile_planner", ["package.xml"]),
        (
            "share/octile_planner/launch",
            [f"launch_scripts/{name}.launch.py" for name in ("bringup", "navigation", "planner_server")],
        ),
    ],
)
