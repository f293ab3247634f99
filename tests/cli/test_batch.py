import csv
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from planner import Plan
from tests.support import ROOT
from tests.test_batch import queries

BATCH = "batch office.yaml queries.csv -o"
HEADER = "name,start_x,start_y,goal_x,goal_y\n"


def save_queries(count):
    rows = [f"q{index},{a},{b},{c},{d}\n" for index, ((a, b), (c, d)) in enumerate(queries(count))]
    Path("queries.csv").write_text(HEADER + "".join(rows))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def summary(folder):
    return list(csv.DictReader(Path(folder, "summary.csv").read_text().splitlines()))


@contextmanager
def started(*arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-m", *arguments], stderr=subprocess.PIPE, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_plans(process, folder, count):
    while len(list(Path(folder).glob("*.yaml"))) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def test_each_query_gets_a_plan_or_a_reason(run):
    rows = "far,2,2,18,10\nstore,2,2,18,2\n../up,2,2,10,6\n=1+1,2,2,3,2\ntwin,2,2,2,3\nTwin,2,2,2.5,2\n"
    Path("queries.csv").write_text(HEADER + rows)
    ran = run(f"{BATCH} out/plans")
    assert (ran.status, "planned 5 of 6 queries, 1 unreachable" in ran.err) == (1, True)
    assert os.listdir("out") == ["plans"]
    far, store, *others = summary("out/plans")
    assert Path("out/plans/far.yaml").read_text() == run("plan office.yaml --start 2 2 --goal 18 10").out
    assert store == {"name": "store", "status": "unreachable", "length": "", "cost": "", "file": ""}
    assert [row["name"] for row in others] == ["../up", "'=1+1", "twin", "Twin"]
    for row in far, *others:
        plan = Plan.load(Path("out/plans", row["file"]))
        assert (row["status"], float(row["length"]), float(row["cost"])) == ("ok", plan.length, plan.cost)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("office,2,2,3,2", "."),
        ("queries,2,2,3,2", ". --format csv"),
        ("link,2,2,3,2", "."),
        ("a,2,2,3,2\nb,2,2,x,2", "."),
        ("a,2,2,3,2", "office.yaml"),
        ("a,2,2,3,2", ". --scheduler nonsense://127.0.0.1"),
    ],
)
def test_a_batch_that_is_refused_writes_nothing(run, rows, options):
    Path("queries.csv").write_text(HEADER + rows)
    Path("notes").write_text("mine")
    os.symlink("notes", "link.yaml")
    before = contents(".")
    ran = run(f"{BATCH} {options}")
    assert (ran.status, len(ran.err.splitlines())) == (2, 1)
    assert contents(".") == before


def test_resume_redoes_only_what_changed(run):
    Path("queries.csv").write_text(HEADER + "kept,2,2,3,2\nmoved,2,2,3,2\ncut,2,2,3,2\nlost,2,2,3,2\nshut,2,2,3,2")
    assert run(f"{BATCH} out").status == 0
    Path("queries.csv").write_text(HEADER + "kept,2,2,3,2\nmoved,2,2,2,3\ncut,2,2,3,2\nlost,2,2,3,2\nshut,2,2,18,2")
    Path("out/cut.yaml").write_text("format: oct")
    Path("out/lost.yaml").unlink()
    inode = Path("out/kept.yaml").stat().st_ino
    assert "1 finished before" in run(f"{BATCH} out --resume").err
    assert Path("out/kept.yaml").stat().st_ino == inode
    run(f"{BATCH} fresh --resume")
    assert contents("out") == contents("fresh")


@pytest.mark.parametrize(
    ("option", "what"),
    [("--set robot.radius=0.2", "configuration"), ("--format nav2", "format"), ("--keepout mask.yaml", "map")],
)
def test_resume_refuses_a_folder_that_was_made_otherwise(run, option, what):
    save_queries(5)
    Path("mask.yaml").write_text(Path("office.yaml").read_text().replace("0.05", "0.04"))
    run(f"{BATCH} out")
    before = contents("out")
    ran = run(f"{BATCH} out --resume {option}")
    assert (ran.status, f"another {what}" in ran.err) == (2, True)
    assert contents("out") == before


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_batch_leaves_whole_files_and_resumes_to_the_same_bytes(run, stop, status):
    save_queries(2000)
    run(f"{BATCH} whole")
    with started("planner", *BATCH.split(), "out") as batch:
        wait_for_plans(batch, "out", 50)
        batch.send_signal(stop)
        assert batch.wait() == status
        assert b"Traceback" not in batch.stderr.read()
    whole, left = contents("whole"), contents("out")
    assert "summary.csv" not in left
    cut_short = [name for name in left if left[name] != whole.get(name) and name != ".journal"]
    assert all(name.endswith(".partial") and stop == signal.SIGKILL for name in cut_short)
    assert "finished before" in run(f"{BATCH} out --resume").err
    assert contents("out") == whole


def test_a_dask_cluster_gives_the_same_bytes_though_a_worker_is_killed(run):
    distributed = pytest.importorskip("distributed")
    save_queries(3000)
    run(f"{BATCH} local")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    loopback["scheduler_kwargs"]["dashboard"] = False
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, scheduler_port=0, **loopback) as cluster,
        started("planner", *BATCH.split(), "out", "--scheduler", cluster.scheduler_address) as batch,
    ):
        wait_for_plans(batch, "out", len(contents("local")) // 2)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert not Path("out/summary.csv").exists()
        assert batch.wait(120) == 1
    assert contents("out") == contents("local")
