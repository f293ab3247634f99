import numpy as np
import pytest
from PIL import Image

from benchmarks.datasets import REAL_MAPS, map_path
from planner import InputError, load_map
from tests.support import SHARED, needs_shared, referee

SHADES = np.array([[0, 205, 254], [255, 128, 50]], np.uint8)
EXPECTED = [[0, -1, 100], [100, -1, 0]]
PLAIN = (
    "image: m.png\nresolution: 0.05\norigin: [-1.5, 2.0, 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


@pytest.fixture
def load(tmp_path):
    def load(text=PLAIN, image=None, name="m.png", **options):
        (image or Image.fromarray(SHADES)).save(tmp_path / name, **options)
        (tmp_path / "m.yaml").write_bytes(text.replace("m.png", name).encode())
        return load_map(tmp_path / "m.yaml")

    return load


@needs_shared
@pytest.mark.parametrize(
    "path",
    [*map(map_path, REAL_MAPS), *sorted(SHARED.glob("formats/*.yaml")), *sorted(SHARED.glob("masks/*.yaml"))],
    ids=lambda path: path.stem,
)
def test_a_real_map_reads_as_the_referee_reads_it(path):
    ours, theirs = load_map(path), referee().read_map(path)
    assert np.array_equal(ours.data, theirs.data)
    assert (ours.resolution, ours.origin) == (theirs.resolution, tuple(theirs.origin))


@needs_shared
@pytest.mark.parametrize("suffix", ["pgm", "bmp"])
def test_the_three_testmap_images_give_one_grid(tmp_path, suffix):
    original = SHARED / "formats/testmap.yaml"
    (tmp_path / "m.yaml").write_text(original.read_text().replace("testmap.png", f"{original.parent}/testmap.{suffix}"))
    assert np.array_equal(load_map(tmp_path / "m.yaml").data, load_map(original).data)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("image", "\ufeffimage"),
        ("\n", "\r\n"),
        ("\n", "  # as saved\n"),
        ("image", "%YAML 1.1\n---\nimage"),
        ("0.05", "5e-2"),
        ("0.05", "+.05"),
        ("0.05", "50E-3"),
        ("0.05", "'0.05'"),
        ("0.05", "!!float 0.05"),
        ("2.0,", "02,"),
        ("2.0,", "0x2,"),
        ("2.0,", "0o2,"),
        *[("0.0]", f"{yaw}]") for yaw in ("nan", "-nan", ".nan", ".NaN", "-0")],
        (" [-1.5, 2.0, 0.0]", "\n- -1.5\n- 2\n- 0"),
        ("negate: 0", "negate: false"),
        ("negate: 0", "mode: TRINARY"),
        ("negate: 0", "saved_by: {tool: [1, 2]}"),
        ("occupied_thresh: 0.65\nfree_thresh: 0.196\n", ""),
        ("0.196", "0.25"),  # beside which grey 205 must stay unknown
        ("m.png", "/no/such/folder/m.png"),
        ("m.png", "C:\\maps\\m.png"),
        ("m.png", '"./m.png"'),
    ],
)
def test_every_spelling_of_a_map_file_gives_the_same_map(load, old, new):
    loaded = load(PLAIN.replace(old, new))
    assert (loaded.data.tolist(), loaded.resolution, loaded.origin) == (EXPECTED, 0.05, (-1.5, 2.0, 0.0))


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "m.pgm"), ("L", "m.bmp"), ("L", "m.tif"), ("RGB", "m.ppm"), ("P", "m.gif"), ("L", "Büro 2.png")]
    + [(mode, "m.png") for mode in ("P", "LA", "RGB", "RGBA")],
)
def test_every_kind_of_image_gives_the_same_map(load, mode, name):
    assert load(image=Image.fromarray(SHADES).convert(mode), name=name).data.tolist() == EXPECTED


def test_a_16_bit_png_is_scaled(load):
    assert load(image=Image.fromarray(SHADES.astype(np.uint16) * 257)).data.tolist() == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        b"P2\n# CREATOR: map_saver\n3 2\n255\n0 205 254\n255 128 50\n",
        b"P2 3 2 1000 0 804 996 1000 500 200\n",
        b"P5 3 2 65535\n" + (SHADES.astype(np.uint16) * 257).astype(">u2").tobytes(),
    ],
)
def test_plain_and_16_bit_pgms_are_read(tmp_path, content):
    (tmp_path / "m.pgm").write_bytes(content)
    (tmp_path / "m.yaml").write_text(PLAIN.replace("png", "pgm"))
    assert load_map(tmp_path / "m.yaml").data.tolist() == EXPECTED


def test_a_palette_is_looked_up_and_colours_are_averaged(load):
    image = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    image.putpalette([255, 255, 255, 0, 255, 0, 255, 0, 255])
    assert load(image=image).data.tolist() == [[0, 100, -1]]


@pytest.mark.parametrize(("mode", "expected"), [("trinary", [100, -1]), ("scale", [100, -1]), ("raw", [10, 10])])
def test_a_pixel_that_is_not_opaque_is_unknown_except_in_raw(load, mode, expected):
    image = Image.frombytes("LA", (2, 1), bytes([10, 255, 10, 254]))
    assert load(f"{PLAIN}mode: {mode}", image).data.tolist() == [expected]


def test_a_transparent_shade_is_unknown(load):
    assert load(transparency=254).data.tolist() == [[0, -1, 100], [100, -1, -1]]


@pytest.mark.parametrize(
    ("mode", "negate", "expected"),
    [
        ("trinary", 1, [[100, -1, -1], [0, 100, 100]]),
        ("scale", 0, [[0, 67, 100], [100, 0, 0]]),
        ("scale", 1, [[100, 67, 0], [0, 100, 100]]),
        ("raw", 0, [[-1, -1, 50], [0, -1, -1]]),
        ("raw", 1, [[-1, -1, 50], [0, -1, -1]]),
    ],
)
def test_modes_and_negate_follow_the_map_server(load, mode, negate, expected):
    assert load(PLAIN.replace("negate: 0", f"negate: {negate}\nmode: {mode}")).data.tolist() == expected


def test_a_tall_image_is_read_whole_and_the_right_way_up(load):
    shades = np.random.default_rng(0).choice(np.array([0, 254], np.uint8), (2500, 900))
    assert np.array_equal(load(image=Image.fromarray(shades)).data, np.where(shades[::-1], 0, 100))


def test_an_image_given_in_place_of_its_yaml_is_followed_to_it(load, tmp_path):
    load()
    assert load_map(tmp_path / "m.png").resolution == 0.05
    (tmp_path / "m.yaml").unlink()
    with pytest.raises(InputError, match=r"m\.png: .*YAML"):
        load_map(tmp_path / "m.png")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.05", "0,05", "'resolution'.*'0,05'"),
        ("0.05", "0", "'resolution'.*above 0"),
        ("0.05", "-1", "'resolution'.*-1"),
        ("0.05", ".inf", "'resolution'.*inf"),
        ("0.05", "true", "'resolution'.*True"),
        ("0.05", "1:30", "'resolution'.*1:30"),
        ("resolution", "resolutoin", "'resolution' is missing"),
        ("-1.5", "nan", "'origin'.*nan"),
        ("-1.5", "-1,5", "'origin'"),
        ("0.0]", ".inf]", "'origin'.*inf"),
        ("negate: 0", "negate: 2", "'negate'.*2"),
        ("negate: 0", "mode: ternary", "'mode'.*ternary"),
        ("negate: 0", "resolution: 0.1", "line 4.*second time"),
        ("0.196", "0.7", "'free_thresh'.*0.7"),
        ("0.65", "65", "'occupied_thresh'.*65"),
        ("m.png", "other.png", "'image'.*other.png"),
        ("m.png", "m.yaml", "'image'.*not an image"),
        (PLAIN, "", "key: value"),
    ],
)
def test_a_bad_map_file_is_refused_by_file_key_and_value(load, old, new, message):
    with pytest.raises(InputError, match=rf"m\.yaml: .*{message}"):
        load(PLAIN.replace(old, new))


def test_floating_point_pixels_are_refused_rather_than_read_as_black(load):
    with pytest.raises(InputError, match="8 or 16 bits"):
        load(image=Image.fromarray(SHADES.astype(np.float32) / 255), name="m.tif")


def test_pillows_own_limit_neither_applies_nor_changes(load, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    assert load().data.tolist() == EXPECTED
    assert Image.MAX_IMAGE_PIXELS == 1
