"""The compile cache may be stale, damaged, full or read-only, and kernels still give the right answer."""

import os
import sys
from pathlib import Path

import pytest

from planner.base import jit
from tests.base.kernel_sandbox import Sandbox, outcome

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sets Linux's permissions and limits")

CALL = "from planner.tiny import add; answer = add(1)"
COMPILED, LOADED = (1234568, ["add"]), (1234568, [])


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.write("tiny.py", "@kernel\ndef add(x): return x + 1234567")
    return sandbox


@pytest.mark.parametrize("place", ["install", "home", "chosen"])
def test_a_warm_cache_is_read_when_nothing_can_be_written(sandbox, place):
    variables = {"NUMBA_CACHE_DIR": sandbox.root / "chosen"} if place == "chosen" else {}
    if place == "home":
        sandbox.make_read_only(sandbox.package)
    assert sandbox.run(CALL, **variables) == COMPILED
    folder = sandbox.package if place == "install" else sandbox.root / place
    assert {folder in path.parents for path in sandbox.cache_files()} == {True}
    sandbox.make_read_only(sandbox.root)
    assert sandbox.run(CALL, **variables) == LOADED


def test_a_user_with_another_home_reads_the_cache_in_the_install(sandbox):
    sandbox.run(CALL)
    assert {(path.stat().st_mode & 0o4, path.parent.stat().st_mode & 0o5) for path in sandbox.cache_files()} == {(4, 5)}
    sandbox.make_read_only(sandbox.package)
    assert sandbox.run(CALL, HOME=sandbox.root / "other") == LOADED


def test_a_stale_cache_that_is_read_only_gives_way_to_one_in_the_home_folder(sandbox):
    sandbox.run(CALL)
    sandbox.edit("tiny.py", "1234567", "1")
    sandbox.make_read_only(sandbox.package)
    assert [sandbox.run(CALL), sandbox.run(CALL)] == [(2, ["add"]), (2, [])]


def test_a_chosen_folder_gets_kernels_that_the_install_has_too(sandbox):
    sandbox.run(CALL)
    assert sandbox.run(CALL, NUMBA_CACHE_DIR=sandbox.root / "chosen") == COMPILED


def with_other_machine_code(content):
    """Flips the first instructions, which follow the object file's header of 64 bytes."""
    first = content.index(b"\x7fELF") + 64 if b"\x7fELF" in content else 0
    return content[:first] + bytes(byte ^ 0xFF for byte in content[first : first + 8]) + content[first + 8 :]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda content: content[: len(content) // 2], with_other_machine_code],
    ids=["emptied", "truncated", "flipped"],
)
def test_a_damaged_file_is_compiled_again_and_mended(sandbox, damage):
    sandbox.run(CALL)
    for path in sandbox.cache_files():
        path.write_bytes(damage(path.read_bytes()))
    assert [sandbox.run(CALL), sandbox.run(CALL)] == [COMPILED, LOADED]


def test_a_kernel_runs_when_there_is_no_room_to_save_it(sandbox):
    assert sandbox.run(f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); {CALL}") == COMPILED
    assert sandbox.cache_files() == []


def test_processes_that_save_at_once_leave_a_sound_cache(sandbox):
    # Each has read the cache and is about to put its first file in place when it waits for the others.
    code = """
        import os, pathlib, sys, time
        from planner.tiny import add
        def wait_for_the_others(action, _):
            if action == "os.rename":
                pathlib.Path(f"{{os.getpid()}}.ready").touch()
                give_up = time.monotonic() + 60
                while len(list(pathlib.Path().glob("*.ready"))) < 3 and time.monotonic() < give_up:
                    time.sleep(0.01)
        sys.addaudithook(wait_for_the_others)
        answer = add({})
    """
    processes = [sandbox.start(code.format(number)) for number in (1, 1, 0.5)]
    assert [outcome(process) for process in processes] == [COMPILED, COMPILED, (1234567.5, ["add"])]
    assert sandbox.run(f"{CALL}, add(0.5)") == ([1234568, 1234567.5], [])


def test_an_edited_kernel_replaces_its_file(sandbox):
    sandbox.run(CALL)
    before = sandbox.cache_files()
    sandbox.edit("tiny.py", "1234567", "1")
    assert sandbox.run(CALL) == (2, ["add"])
    assert sandbox.cache_files() == before


def test_the_oldest_files_of_a_crowded_folder_are_removed(sandbox):
    sandbox.run(CALL)
    folder = sandbox.cache_files()[0].parent
    for age in range(1000):
        (folder / f"left-{age}").touch()
        os.utime(folder / f"left-{age}", (1000 - age, 1000 - age))
    sandbox.run(f"{CALL}, add(0.5)")
    assert (folder / "left-0").exists() and len(sandbox.cache_files()) < 500
    assert sandbox.run(f"{CALL}, add(0.5)")[1] == []


CALLEE = "@routine\ndef part(): return 111"
RECORD = "class Pair(NamedTuple):\n    low: int = 111\n    high: int = 0"
REORDERED = "Pair = NamedTuple('Pair', [(field, int) for field in ('ab' if 111 < 200 else 'ba')])"
# For each way: the source of `source.py`, an import in the kernel's module, and the kernel's result.
WAYS = {
    "callee": (CALLEE, "from planner.{way}.source import part", "part()"),
    "package": (CALLEE, "from planner.{way} import part", "part()"),
    "module": (CALLEE, "from planner.{way} import source", "source.part()"),
    "dotted": (CALLEE, "import planner.{way}.source", "planner.{way}.source.part()"),
    "relative": (CALLEE, "from .source import part as other", "other()"),
    "kernel": ("@kernel\ndef part(): return 111", "from .source import *", "part()"),
    "indirect": ("N = 111\n@inlined\ndef a(): return N\n@routine\ndef b(): return a()", "from . import b", "b()"),
    "plain": ("def part(): return 111", "from . import source\npart = inlined(source.part)", "part()"),
    "default": ("@routine\ndef part(n=111): return n", "from . import part", "part()"),
    "constant": ("N = 111", "from . import N\nM = N + 0", "M"),
    "passed_module": ("N = 111", "from . import source\n@routine\ndef of(m): return m.N", "of(source)"),
    "inner_function": ("N = 111", "from . import N", "(lambda: N)()"),
    "array": ("TABLE = np.zeros(5000, int)\nTABLE[2500] = 111", "from . import TABLE", "TABLE[2500 + zero]"),
    "enum": ("class Kind(enum.Enum):\n    A = 111", "from . import Kind", "Kind.A.value"),
    "record_constant": (f"{RECORD}\nPAIR = Pair(111, 0)", "from . import PAIR", "PAIR.low"),
    "record_type": (REORDERED, "from . import Pair", "Pair(111, 222).a"),
}


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    """Each way's result before and after an edit, with the Numba set-up moved to another folder."""
    sandbox = Sandbox(tmp_path_factory.mktemp("edits"))
    for way, (source, imports, result) in WAYS.items():
        sandbox.write(f"way_{way}/__init__.py", "from .source import *")
        sandbox.write(f"way_{way}/source.py", source)
        sandbox.write(
            f"way_{way}/user.py", f"{imports}\n@kernel\ndef get(zero): return {result}".format(way=f"way_{way}")
        )
    (sandbox.package / "moved").mkdir()
    sandbox.package.joinpath(*jit.__name__.split(".")[1:]).with_suffix(".py").rename(sandbox.package / "moved/jit.py")
    for path in sandbox.package.rglob("*.py"):
        path.write_text(path.read_text().replace(jit.__name__, "planner.moved.jit"))
    code = f"""
        from importlib import import_module
        answer = {{way: import_module(f"planner.way_{{way}}.user").get(0) for way in {list(WAYS)}}}
    """
    before, _ = sandbox.run(code)
    assert sandbox.run(code) == (before, [])
    for way in WAYS:
        sandbox.edit(f"way_{way}/source.py", "111", "222")
    return before, sandbox.run(code)[0]


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_what_a_kernel_is_built_from_takes_effect(edits, way):
    assert [answers[way] for answers in edits] == [111, 222]


def test_reordering_the_fields_of_an_argument_takes_effect(sandbox):
    sandbox.write("records.py", f"{RECORD}\nclass Outer(NamedTuple):\n    pair: Pair")
    sandbox.write("tiny.py", "@kernel\ndef low(outer): return outer.pair.low")
    code = "from planner.records import *; from planner.tiny import low; answer = low(Outer(Pair(low=1, high=2)))"
    assert sandbox.run(code)[0] == 1
    sandbox.edit("records.py", "low: int = 111\n    high", "high: int = 111\n    low")
    assert sandbox.run(code)[0] == 1


def test_kernels_from_one_factory_are_cached_apart(sandbox):
    sandbox.write("tiny.py", "def adder(n):\n    part = routine(lambda: n)\n    return kernel(lambda x: x + part())")
    code = "from planner.tiny import adder; answer = [adder(n)(10) for n in {}]"
    assert [sandbox.run(code.format([n]))[0] for n in (1, 2)] == [[11], [12]]
    assert sandbox.run(code.format([1, 2])) == ([11, 12], [])


def test_an_edit_that_a_kernel_does_not_depend_on_compiles_nothing(sandbox):
    sandbox.write("parts.py", f"{CALLEE}\ndef unused(): return 5")
    sandbox.write("tiny.py", "from planner.parts import part\n@kernel\ndef add(x): return x + part()")
    sandbox.run(CALL)
    sandbox.edit("parts.py", "return 5", "return 6")
    sandbox.edit("tiny.py", "@kernel", "# A comment.\n@kernel")
    assert sandbox.run(CALL) == (112, [])


def test_a_change_of_compile_options_takes_effect(sandbox):
    sandbox.write("tiny.py", "@kernel\ndef invert(x): return 1 / x")
    code = """
        from planner.tiny import invert
        try:
            answer = str(invert(0.0))
        except ZeroDivisionError:
            answer = "raised"
    """
    assert sandbox.run(code)[0] == "inf"
    sandbox.edit(Path(*jit.__name__.split(".")[1:]).with_suffix(".py"), 'model": "numpy"', 'model": "python"')
    assert sandbox.run(code)[0] == "raised"


def test_kernels_with_and_without_bounds_checks_are_cached_side_by_side(sandbox):
    sandbox.write(
        "tiny.py",
        """
        def at(array, index): return array[index]
        as_routine, as_inlined, directly = routine(at), inlined(at), kernel(at)
        @kernel
        def by_routine(array, index): return as_routine(array, index)
        @kernel
        def by_inlined(array, index): return as_inlined(array, np.uint64(index))
        """,
    )
    code = """
        from planner.tiny import *
        answer = []
        for read in directly, by_routine, by_inlined:
            try:
                answer.append(read(np.arange(9)[:3], 5))
            except IndexError:
                answer.append("raised")
    """
    runs = [sandbox.run(code, **variables) for variables in [{}, {"NUMBA_BOUNDSCHECK": 1}] * 2]
    assert [answer for answer, _ in runs] == [[5] * 3, ["raised"] * 3] * 2
    assert [bool(compiled) for _, compiled in runs] == [True, True, False, False]
