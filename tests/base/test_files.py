import pytest

from planner import InputError
from planner.base.files import parse_yaml, replacing, write_text


def test_a_merged_key_may_be_overridden_at_any_depth():
    text = "a: &a {x: 1}\ndeep: {b: &b {<<: *a, x: 2}}\nc: {<<: *b}"
    assert parse_yaml(text) == {"a": {"x": 1}, "deep": {"b": {"x": 2}}, "c": {"x": 2}}


def test_yaml_builds_no_python_objects():
    with pytest.raises(InputError):
        parse_yaml("!!python/object/apply:builtins.len [[]]")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "plan.yaml").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    (path := tmp_path / "plan.yaml").write_text("old")
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    write_text(tmp_path / "link", "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


@pytest.mark.parametrize("name", ["missing/plan.yaml", "file/plan.yaml", ".", "x" * 300, "a\0b"])
def test_an_unwritable_output_is_an_input_error(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        write_text(tmp_path / name, "text")
