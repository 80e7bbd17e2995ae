import csv
import io
import json
from zipfile import ZipFile

import pytest

from lifelog.client.archive_file import MANIFEST, read_export, write_archive
from lifelog.errors import InvalidInputError
from lifelog.v1 import archive_pb2 as pb
from lifelog_cli.spreadsheet import COLUMNS, write_csv


def entry(number, photo=b""):
    line = json.dumps({"id": f"id{number}", "name": "../a.HEIC", "kept": bool(photo)})
    return pb.ArchiveRecord(kind=pb.RECORD_KIND_ENTRY, json=line, photo=photo)


def archive(*records):
    file = io.BytesIO()
    write_archive(file, records)
    return file.getvalue()


def read(content):
    return list(read_export(io.BytesIO(content))[0])


def rewritten(content, changes):
    file = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(file, "w") as new:
        for name in old.namelist():
            if (member := changes.get(name, old.read(name))) is not None:
                new.writestr(name, member)
    return file.getvalue()


def test_ledger_and_rules_come_back_first_and_entries_in_order():
    entries = [entry(0, b"\xff\xd8jpeg"), entry(1, b"heic"), *map(entry, range(2, 2500))]
    rule = pb.ArchiveRecord(kind=pb.RECORD_KIND_RULE, json="{}")
    forgotten = pb.ArchiveRecord(kind=pb.RECORD_KIND_FORGOTTEN_PHOTO, json="{}")
    content = archive(*entries, rule, forgotten)
    assert [item.record for item in read(content)] == [forgotten, rule, *entries]
    assert ZipFile(io.BytesIO(content)).namelist()[:2] == ["photos/id0.jpg", "photos/id1.heic"]


def test_damaged_photo_costs_only_its_pixels():
    content = archive(entry(0, b"first photo"), entry(1, b"second photo"))
    items = read(content.replace(b"first photo", b"burst photo"))
    assert [(i.record.photo, i.lacks_photo) for i in items] == [
        (b"", True),
        (b"second photo", False),
    ]


def test_archive_that_was_unpacked_and_zipped_again_reads_the_same():
    content, file = archive(entry(0, b"photo"), entry(1)), io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(file, "w") as new:
        new.mkdir("my log")
        for name in old.namelist():
            new.writestr(f"my log/{name}", old.read(name))
            new.writestr("__MACOSX/" + "/._".join(f"my log/{name}".rsplit("/", 1)), b"\0")
    assert [item.record for item in read(file.getvalue())] == [entry(0, b"photo"), entry(1)]


def test_missing_lines_are_noticed():
    content = rewritten(archive(entry(0)), {"entries/000000001.jsonl": None})
    assert [item.error for item in read(content)] == ["1 of 1 are missing"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (archive(entry(0))[:-30], "cut short"),
        (rewritten(archive(), {MANIFEST: None}), "not a Lifelog archive"),
        (rewritten(archive(), {MANIFEST: '{"format": 2}'}), "format 2"),
        (b'"id","name"\r\n', "not a Lifelog archive"),
        (b"\xff\xd8\xff\xe0 a photo", "not a Lifelog archive"),
        (b"{" * 2**21, "too long"),
        (b"", "empty"),
    ],
    ids=range(7),
)
def test_other_files_are_refused(content, words):
    with pytest.raises(InvalidInputError, match=words):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_are_read_as_windows_saves_them(encoding):
    items = read('{"name": "é"}\r\n\r\n{"cut\r\n {"name": "b"}'.encode(encoding))
    assert [item.record and item.record.json for item in items] == [
        '{"name": "é"}',
        None,
        '{"name": "b"}',
    ]
    assert items[1].place == "line 3"


@pytest.mark.parametrize(
    ("caption", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("  @SUM(A1)", "'  @SUM(A1)"),
        ("-2", "'-2"),
        ("tea;+1", "tea;'+1"),
        ("\t=1\r\n=2", "\\t=1\\r\\n=2"),
        ('a "café", 1+1', 'a "café", 1+1'),
    ],
)
def test_spreadsheet_sees_no_formula(caption, cell):
    file = io.BytesIO()
    write_csv(file, [dict.fromkeys([*COLUMNS, "description"]) | {"caption": caption}])
    [row] = csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig")))
    assert row["caption"] == cell
