import asyncio
import json

import pytest
from PIL import Image
from support import fakes

from lifelog.errors import ModelError
from lifelog_cli.captioning import WINDOW, describe_files
from lifelog_cli.samples import sample_photos


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{colour}.jpg" for colour in fakes.COLOURS]
    for path in paths:
        path.write_bytes(fakes.jpeg(path.stem))
    return paths


async def test_order_holds_while_a_bounded_number_run_at_once(describer, files):
    encode, window_full, running, most = describer.encoder.encode, asyncio.Event(), 0, 0

    async def uneven(pixels):
        nonlocal running, most
        running += 1
        most = max(most, running)
        if running == WINDOW:
            window_full.set()
        await window_full.wait()
        features = await encode(pixels)
        await asyncio.sleep(0.01 if features.cells[0, 0] == 0 else 0)
        running -= 1
        return features

    describer.encoder.encode = uneven
    paths = files * WINDOW
    captions = [outcome.caption.text async for outcome in describe_files(describer, paths)]
    assert captions == [f"a {path.stem} wall" for path in paths]
    assert most == WINDOW


async def test_model_fault_is_not_blamed_on_a_file(describer, files):
    async def broken(*_):
        raise ModelError("damaged")

    describer.tagger.tag = broken
    with pytest.raises(ModelError):
        await anext(describe_files(describer, files))


def test_bad_file_costs_only_itself_and_nothing_is_stored(cli, tmp_path):
    cat = sample_photos()["chelsea.jpg"]
    (tmp_path / "a.jpg").write_bytes(cat[:4000])
    (tmp_path / "b.jpg").write_bytes(cat)
    Image.new("RGB", (640, 480)).save(tmp_path / "c.jpg")
    result = cli("caption", tmp_path, tmp_path / "missing.jpg", "--json")
    cut, good, dark, missing = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert (cut["file"], "cut short" in cut["error"]) == (str(tmp_path / "a.jpg"), True)
    assert "cat" in good["caption"].split()
    assert any("cat" in tag["name"] and 0 < tag["score"] <= 1 for tag in good["tags"])
    assert (dark["caption"], dark["tags"], dark["unusable"]) == (None, [], "dark")
    assert "No such file" in missing["error"]
    assert not (tmp_path / "data").exists()


def test_folder_without_photos_is_an_error(cli, tmp_path):
    result = cli("caption", tmp_path)
    assert (result.returncode, result.stderr) == (1, f"error: no photos in {tmp_path}\n")


def test_cpu_without_vnni_sees_the_same(cli, tmp_path):
    """It can differ only where this CPU has VNNI. Elsewhere, overflow fails the encoder tests."""
    (tmp_path / "cat.jpg").write_bytes(sample_photos()["chelsea.jpg"])
    best, plain = (
        json.loads(cli("caption", tmp_path, "--json", env=limit).stdout)["tags"]
        for limit in ({}, {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    )
    scores = {tag["name"]: tag["score"] for tag in plain}
    for tag in best[:5]:
        assert scores.get(tag["name"]) == pytest.approx(tag["score"], abs=0.005)
