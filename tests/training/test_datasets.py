import gzip
import json

import pytest

from lifelog.errors import InvalidInputError
from lifelog_training.concepts.mentions import mentions
from lifelog_training.datasets import gather, read_captions

EXPECTED = {"a.jpg": ["A dog, running .", "A café"]}
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 7, "caption": f"{text}\n"} for text in EXPECTED["a.jpg"]],
}
KARPATHY = {
    "images": [
        {
            "filename": "a.jpg",
            "split": "restval",
            "sentences": [{"raw": t} for t in EXPECTED["a.jpg"]],
        },
        {"filename": "b.jpg", "split": "test", "sentences": [{"raw": "Held back"}]},
    ]
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("captions.json", json.dumps(COCO).encode("utf-8-sig")),
        ("captions.json.gz", gzip.compress(json.dumps(COCO).encode())),
        ("dataset_coco.json", json.dumps(KARPATHY).encode()),
        ("Flickr8k.token.txt", "a.jpg#0\tA dog, running .\na.jpg#1\tA café\n".encode()),
        ("captions.txt", 'image,caption\r\na.jpg,"A dog, running ."\r\n\r\na.jpg,A café'.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_published_format_reads_the_same(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert {e.name: list(e.captions) for e in gather([tmp_path / name], [])} == EXPECTED


@pytest.mark.parametrize("content", ["", "{", "[]", '{"annotations": [{}]}', '{"images": []}'])
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "x.json").write_text(content)
    with pytest.raises(InvalidInputError, match=r"x\.json"):
        read_captions(tmp_path / "x.json")


def test_split_keeps_other_photos_out_even_when_they_have_labels(tmp_path):
    (tmp_path / "all.txt").write_text("a.jpg#0\tone\nb.jpg#0\ttwo\nc.jpg#0\tthree\n")
    (tmp_path / "train.txt").write_text("a.jpg\nc.jpg\n")
    (tmp_path / "k.json").write_text(json.dumps(KARPATHY))
    (tmp_path / "objects.json").write_text('{"a.jpg": ["dog"], "b.jpg": [], "d.jpg": []}')
    for name in ("a.jpg", "b.jpg", "d.jpg"):
        (tmp_path / name).touch()
    rest = [tmp_path], tmp_path / "objects.json"
    listed = gather([tmp_path / "all.txt"], *rest, str(tmp_path / "train.txt"))
    assert {e.name: bool(e.path) for e in listed} == {"a.jpg": True, "c.jpg": False, "d.jpg": True}
    assert [e.name for e in gather([tmp_path / "k.json"], *rest)] == ["a.jpg", "d.jpg"]


def test_mentions_see_through_plurals_and_compounds():
    names = {"dog", "hot dog", "knife", "person", "bus"}
    sentence = "People with hot dogs, knives and buses."
    assert list(mentions(sentence, names, nested=False)) == ["person", "hot dog", "knife", "bus"]
    assert "dog" in mentions(sentence, names)
