#!/bin/sh
# Plans across the sample office with no display and no ROS, draws the plan, and checks it.
# Usage: launch_scripts/headless.sh [FOLDER [ROBOT.yaml]]. Set PYTHON to choose the interpreter.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-.}
robot=${2:-$root/config/round.yaml}
python=${PYTHON:-$root/.venv/bin/python}
command -v "$python" >/dev/null || python=${PYTHON:-python3}

mkdir -p "$folder"
"$python" -m planner plan "$root/maps/office.yaml" --start 2 2 0 --goal 18 10 0 --config "$robot" \
    -o "$folder/plan.yaml" --png "$folder/plan.png"
"$python" -m planner check "$root/maps/office.yaml" "$folder/plan.yaml"
