"""A copy of the package with tiny kernels added, which fresh processes import."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import planner
from planner.base import jit

_PRELUDE = f"""\
import enum
from typing import NamedTuple
import numpy as np
from {jit.__name__} import inlined, kernel, routine
"""
_REPORT = """
import json
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
{body}
functions = [each.data["dispatcher"].py_func for _, each in recorder.buffer]
compiled = sorted({{each.__name__ for each in functions if each.__module__.startswith("planner.")}})
print(json.dumps([answer, compiled]))
"""
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE = 24, 1


def _obey_permissions():
    """Root writes to read-only folders, unless it gives up the right to."""
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0):
        raise OSError("root cannot give up its right to write everywhere")


class Sandbox:
    def __init__(self, root):
        self.root, self.package, self.home = root, root / "planner", root / "home"
        shutil.copytree(Path(planner.__file__).parent, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        self.home.mkdir()
        self._read_only = False

    def write(self, name, source):
        path = self.package / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_PRELUDE + textwrap.dedent(source))

    def edit(self, name, old, new):
        source = (self.package / name).read_text()
        assert old in source
        (self.package / name).write_text(source.replace(old, new))

    def start(self, code, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
        # Python's own bytecode cache misses an edit of the same size within the same second.
        own = {"HOME": self.home, "PYTHONPATH": self.root, "PYTHONDONTWRITEBYTECODE": 1}
        return subprocess.Popen(
            [sys.executable, "-c", _REPORT.format(body=textwrap.indent(textwrap.dedent(code), "    "))],
            cwd=self.root,
            env=inherited | {name: str(value) for name, value in (own | variables).items()},
            stdout=subprocess.PIPE,
            umask=0o022,
            preexec_fn=_obey_permissions if self._read_only else None,
        )

    def run(self, code, **variables):
        """The `answer` that the code sets, and the names of the functions that had to be compiled."""
        return outcome(self.start(code, **variables))

    def cache_files(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return sorted(path for path in files if path.suffix not in (".py", ".typed", ".js", ".css"))

    def make_read_only(self, folder):
        self._read_only = True
        for path in [folder, *folder.rglob("*")]:
            path.chmod(path.stat().st_mode & ~0o222)


def outcome(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return tuple(json.loads(output))
