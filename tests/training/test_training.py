"""Trains real, tiny bundles on drawn shapes."""

import asyncio
import json
import random

import pytest
import timm
from PIL import Image, ImageDraw

from lifelog.errors import InvalidInputError
from lifelog_decoder.decoder import BeamDecoder
from lifelog_tagger.settings import TaggerSettings
from lifelog_training import datasets, features
from lifelog_training.recipe import Recipe, Training

COLOURS = ("red", "blue")


def draw(folder, count):
    folder.mkdir()
    chance, lines, objects = random.Random(folder.name), [], {}
    for number in range(count):
        colour, name = COLOURS[number % 2], f"{folder.name}{number}.png"
        image = Image.new("RGB", (224, 224), "white")
        ImageDraw.Draw(image).circle([chance.randint(80, 140) for _ in "xy"], 70, colour)
        image.save(folder / name)
        lines += [
            f"{name}#{n}\ta {colour} ball on {w}\n"
            for n, w in enumerate(("paper", "paper", "snow"))
        ]
        objects[name] = [f"{colour} ball"]
    folder.with_suffix(".txt").write_text("".join(lines))
    folder.with_suffix(".json").write_text(json.dumps(objects))
    return [
        "--captions",
        folder.with_suffix(".txt"),
        "--photos",
        folder,
        "--objects",
        folder.with_suffix(".json"),
    ]


@pytest.mark.servers  # the scorer needs Java, which comes with OpenSearch
def test_trained_bundle_is_scored_and_served(cli, tmp_path):
    (tmp_path / "words.txt").write_text(
        "".join(f"x{n}.png#0\ta {COLOURS[n % 2]} ball on paper\n" for n in range(20))
    )
    (tmp_path / "concepts").write_text(
        "red ball\nblue ball\npaper\n" + "".join(f"tool {n}\n" for n in range(61))
    )
    env = {"LIFELOG_CACHE_DIR": str(tmp_path / "cache"), "LIFELOG_BUNDLE": str(tmp_path / "out")}
    options = [
        "--captions",
        tmp_path / "words.txt",
        "--concepts",
        tmp_path / "concepts",
        "--no-wearable",
    ]
    trained = cli(
        "train",
        tmp_path / "out",
        *draw(tmp_path / "shape", 40),
        *options,
        "--epochs=12",
        "--critique-rounds=1",
        env=env,
    )
    assert trained.returncode == 0, trained.stderr
    scores = json.loads(cli("evaluate", *draw(tmp_path / "val", 6), "--json", env=env).stdout)
    assert scores["bleu_4"] > 0.9
    assert scores["tag_map"] == 1
    served = json.loads(cli("caption", tmp_path / "val/val1.png", "--json", env=env).stdout)
    assert served["caption"].startswith("a blue ball")


def test_dense_lstm_trains_on_an_untrained_vgg19(tmp_path, monkeypatch):
    vgg = timm.create_model("vgg19", num_classes=0)
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: vgg)
    draw(tmp_path / "shape", 40)
    examples = datasets.gather([tmp_path / "shape.txt"], [tmp_path / "shape"])
    settings = TaggerSettings(bundle=tmp_path / "out", cache_dir=tmp_path / "cache")
    recipe = Recipe("dense-lstm", epochs=16, timm_encoder="vgg19", wearable=False)
    Training(recipe, examples, settings).run()

    decoder = BeamDecoder.load(settings)
    assert (decoder.reads.space, decoder.reads.width) == ("timm/vgg19", 4096)
    rows = features.extract_with_timm([e.path for e in examples], "vgg19", settings.cache_dir)
    captions = [
        asyncio.run(decoder.caption(features.of(row, "timm/vgg19"), ())) for row in rows[:2]
    ]
    assert [caption.text for caption in captions] == [e.captions[0] for e in examples[:2]]


def test_too_few_photos_are_refused_before_anything_is_written(tmp_path):
    draw(tmp_path / "shape", 4)
    examples = datasets.gather([tmp_path / "shape.txt"], [tmp_path / "shape"])
    with pytest.raises(InvalidInputError, match="the photo folders have 4"):
        Training(Recipe(), examples, TaggerSettings(bundle=tmp_path / "out"))
    assert not (tmp_path / "out").exists()
