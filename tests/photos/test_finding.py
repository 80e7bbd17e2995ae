import pytest

from lifelog.errors import BadPhotoError
from lifelog.photos.finding import find_photos, read_photo
from lifelog.photos.limits import MAX_PHOTO_BYTES


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_cards_clutter_is_passed_over_and_counted(tmp_path):
    photos = touch(tmp_path, "DCIM/100/A.JPG", "DCIM/100/Crémieux.tiff", "DCIM/101/b.HEIC")
    clutter = touch(
        tmp_path,
        *("DCIM/100/._A.JPG", "DCIM/100/A.THM", "DCIM/100/B.MP4", "DCIM/Thumbs.db"),
        *(".Trashes/501/old.jpg", "DCIM/.thumbnails/1.jpg", "PRIVATE/M4ROOT/THMBNL/C1.JPG"),
    )
    found = find_photos([tmp_path])
    assert (found.photos, found.passed_over) == (photos, len(clutter))


def test_path_named_outright_is_never_clutter(tmp_path):
    frame, hidden = touch(tmp_path, "frame", ".hidden/a.jpg")
    missing = tmp_path / "missing.jpg"
    assert find_photos([frame, hidden.parent, missing]).photos == [frame, hidden, missing]


def test_photo_reached_by_several_routes_is_found_once(tmp_path):
    (photo,) = touch(tmp_path, "day/a.jpg")
    (tmp_path / "day/loop").symlink_to(tmp_path)
    assert find_photos([tmp_path, photo]).photos == [photo]


def test_unreadable_and_oversized_files_name_their_cause(tmp_path):
    with pytest.raises(BadPhotoError, match="No such file"):
        read_photo(tmp_path / "big.jpg")
    with (tmp_path / "big.jpg").open("wb") as file:
        file.truncate(MAX_PHOTO_BYTES + 1)
    with pytest.raises(BadPhotoError, match="over 32 MB"):
        read_photo(tmp_path / "big.jpg")
