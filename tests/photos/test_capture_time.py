from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifelog.photos.capture_time import capture_time, time_in_exif, time_in_name

PARIS = ZoneInfo("Europe/Paris")
ARRIVAL = datetime(2025, 8, 1, 10, tzinfo=UTC)
FILE = datetime(2025, 1, 1, 10, tzinfo=UTC)


def resolved(taken=None, offset=None, name="a.jpg", file_time=None, zone=PARIS):
    exif_time = time_in_exif({0x9003: taken, 0x9011: offset})
    time, source = capture_time(exif_time, name, file_time, ARRIVAL, zone)
    return f"{time.isoformat()} {source}"


def test_sources_are_tried_most_trusted_first():
    name = "20240102_030405.jpg"
    assert resolved("2024:07:06 07:08:09", None, name, FILE) == "2024-07-06T07:08:09+02:00 exif"
    assert resolved(name=name, file_time=FILE) == "2024-01-02T03:04:05+01:00 name"
    assert resolved(file_time=FILE) == "2025-01-01T11:00:00+01:00 file"
    assert resolved() == "2025-08-01T12:00:00+02:00 arrival"


@pytest.mark.parametrize("offset", ["-05:00", "+00:00", "+05:45"])
def test_cameras_own_offset_beats_the_default_zone(offset):
    assert resolved("2024:07:06 07:08:09\0", offset) == f"2024-07-06T07:08:09{offset} exif"


@pytest.mark.parametrize("offset", ["   :  ", "+99:00", b"\xff", 7])
def test_nonsense_offset_gives_way_to_the_default_zone(offset):
    assert resolved("2024:07:06 07:08:09", offset) == "2024-07-06T07:08:09+02:00 exif"


@pytest.mark.parametrize(
    "taken",
    [
        "0000:00:00 00:00:00",
        "    :  :     :  :  ",
        "2024:13:45 07:08:09",
        "1970:01:01 00:04:10",
        "1980:01:01 00:00:00",
        "2000:01:01 00:12:00",
        "2025:08:04 00:00:00",
        "2099:01:01 00:00:00",
        (1, 2),
    ],
)
def test_nonsense_exif_date_gives_way_to_the_name(taken):
    assert resolved(taken, name="20240102_030405.jpg") == "2024-01-02T03:04:05+01:00 name"


def test_editors_date_is_used_only_without_the_cameras():
    edited = {0x0132: "2024:02:02 00:00:00"}
    assert time_in_exif(edited).month == 2
    assert time_in_exif(edited | {0x9003: "2024:01:01 00:00:00"}).month == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG_20240102_150405.JPG", "15:04:05+01:00"),
        ("IMG20240102150405.jpg", "15:04:05+01:00"),
        ("b00000003_cam001_20240102_150405e.jpg", "15:04:05+01:00"),
        ("20240102_150405_000.jpg", "15:04:05+01:00"),
        ("20240102-150405-0100.jpg", "15:04:05+01:00"),
        ("cam_20240102_150405123.jpg", "15:04:05+01:00"),
        ("2024-01-02 15.04.05.jpg", "15:04:05+01:00"),
        ("été 2024-01-02_15-04-05.jpg", "15:04:05+01:00"),
        ("Photo 2024-01-02 at 3.04.05\u202fPM.png", "15:04:05+01:00"),
        ("20240102T140405Z.jpg", "15:04:05+01:00"),
        ("20240102T150405-0500.jpg", "15:04:05-05:00"),
        ("2024-01-02T15:04:05.250+09:00.jpg", "15:04:05+09:00"),
        ("2024-01-02T15:04:05-0500.jpg", "15:04:05-05:00"),
        ("1704204245.25.jpg", "15:04:05+01:00"),
        ("1704204245.jpg", "15:04:05+01:00"),
        ("snap_1704204245999.jpg", "15:04:05+01:00"),
    ],
)
def test_time_is_read_from_names(name, expected):
    assert resolved(name=name) == f"2024-01-02T{expected} name"


@pytest.mark.parametrize(
    "name",
    [
        "DSCN0010.jpg",
        "000000201501.jpg",
        "1704204245_693b08cb0e.jpg",
        "IMG-20240102-WA0001.jpg",
        "20240230_120000.jpg",
        "920240102150405.jpg",
    ],
)
def test_counters_and_ids_are_not_times(name):
    assert time_in_name(name) is None


@given(
    st.datetimes(datetime(1981, 1, 1), datetime(2099, 1, 1)),  # noqa: DTZ001
    st.sampled_from(["%Y%m%d_%H%M%S", "%Y-%m-%d %H.%M.%S", "%Y%m%d%H%M%S", "%Y-%m-%dT%H:%M:%S"]),
    st.from_regex(r"([A-Za-z]{1,5}\d{0,3}_)?", fullmatch=True),
)
def test_time_written_into_a_name_is_read_back(time, layout, prefix):
    assert time_in_name(f"{prefix}{time:{layout}}.jpg") == time.replace(microsecond=0)


texts = st.text() | st.from_regex(r"(19|20)\d{6}[T_]\d{6}(Z|PM|[+-]\d{4})?")


@given(texts, st.text(), texts, st.none() | st.datetimes(timezones=st.just(UTC)))
def test_any_input_gives_a_believable_time_with_an_offset(taken, offset, name, file_time):
    exif_time = time_in_exif({0x9003: taken, 0x9011: offset})
    time, _ = capture_time(exif_time, name, file_time, ARRIVAL, None)
    assert datetime(1980, 12, 1, tzinfo=UTC) < time < ARRIVAL + timedelta(days=2)
