import asyncio
import gc
import hashlib
import signal
import sys
import weakref
from pathlib import Path

import pytest
from PIL import Image
from support.fakes import jpeg
from support.ingest import run, until
from support.photos import exif, saved, scene

from lifelog.domain import Unusable
from lifelog.errors import (
    BadPhotoError,
    InvalidInputError,
    LifelogError,
    ModelError,
    UnauthenticatedError,
    UnavailableError,
)
from lifelog.photos.decoding import Photo
from lifelog_ingest.pipeline import Arrival, Pipeline
from lifelog_ingest.receipts import Receipt
from lifelog_ingest.retries import TRIES
from lifelog_ingest.trial_decoder import TrialDecoder

RED = jpeg("red")


@pytest.fixture
async def accept(settings, describer, log):
    pipeline = Pipeline(settings(), describer, log)

    def accept(data, wearer="me", outlast_outages=True, **fields):
        arrival = Arrival(wearer, "glasses", "a.jpg", data, **fields)
        return pipeline.accept(arrival, outlast_outages=outlast_outages)

    yield accept
    await pipeline.close()


@pytest.fixture
def encoded(encoder, monkeypatch):
    photos, encode = [], encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda pixels: photos.append(pixels) or encode(pixels))
    return photos


def dying_of(number):
    """A decoder that answers like the real one, but dies of a photo that begins with "!"."""
    program = (
        "import lifelog_ingest.trial_decoder as trial, os, resource\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        f"trial.decode = lambda data: data[:1] == b'!' and os.kill(os.getpid(), {number:d})\n"
        "trial.main()"
    )
    return TrialDecoder([sys.executable, "-c", program])


async def test_receipt_comes_only_once_the_entry_is_recorded(accept, log):
    log.open.clear()
    receipt = asyncio.create_task(accept(RED))
    await until(lambda: log.waiting)
    assert not receipt.done()
    log.open.set()
    assert await receipt == Receipt("stored", hashlib.sha256(RED).hexdigest(), None, "a red wall")


async def test_photos_past_the_decoding_memory_are_decoded_one_at_a_time(
    settings, describer, log, monkeypatch
):
    decode, decoding, most = Photo.decode, set(), []

    def watched(photo):
        decoding.add(photo)
        decoded = decode(photo)
        most.append(len(decoding))
        decoding.remove(photo)
        return decoded

    monkeypatch.setattr(Photo, "decode", watched)
    pipeline = Pipeline(settings(decode_memory_mb=1), describer, log)
    photos = [saved(scene().resize((900 + n, 900)), "PNG", compress_level=1) for n in range(6)]
    arrivals = (Arrival("me", "glasses", "a.png", photo) for photo in photos)
    receipts = await asyncio.gather(*(pipeline.accept(a, outlast_outages=False) for a in arrivals))
    await pipeline.close()
    assert ([receipt.status for receipt in receipts], most) == (["stored"] * 6, [1] * 6)


async def test_rejected_photo_is_freed_without_waiting_for_a_collection(accept, monkeypatch):
    decode, alive = Photo.decode, weakref.WeakSet()
    monkeypatch.setattr(Photo, "decode", lambda photo: alive.add(photo) or decode(photo))
    gc.disable()
    try:
        assert (await accept(saved(scene(), "PNG")[:9000])).reason == "cut short or damaged"
        assert not alive
    finally:
        gc.enable()


async def test_entry_has_the_cameras_time_in_the_default_zone(accept, log):
    await accept(saved(scene(), exif=exif(taken="2024:05:06 07:08:09")))
    (entry,) = log.entries.values()
    assert entry.capture_time.isoformat() == "2024-05-06T07:08:09+02:00"
    assert (entry.wearer, entry.device, entry.time_source) == ("me", "glasses", "exif")


async def test_copies_sent_at_once_are_described_once(accept, encoded):
    receipts = await asyncio.gather(*(accept(RED) for _ in range(5)))
    assert sorted(receipt.duplicate for receipt in receipts) == [False, True, True, True, True]
    assert {receipt.caption for receipt in receipts} == {"a red wall"}
    assert len(encoded) == 1


async def test_same_photo_is_no_duplicate_for_another_wearer(accept):
    await accept(RED)
    assert not (await accept(RED, wearer="other")).duplicate


async def test_unusable_frame_is_recorded_and_not_captioned(accept, log, encoded):
    receipt = await accept(saved(Image.new("RGB", (640, 480))))
    (entry,) = log.entries.values()
    assert (receipt.status, receipt.caption, entry.unusable) == ("stored", None, Unusable.DARK)
    assert not encoded


async def test_bad_photo_costs_only_itself(accept):
    receipts = await asyncio.gather(accept(b"text"), accept(RED), accept(RED[:2000]))
    assert [r.reason for r in receipts] == ["not an image", None, "cut short or damaged"]
    assert [r.status for r in receipts] == ["rejected", "stored", "rejected"]


@pytest.mark.parametrize(
    "fault", [UnavailableError(), ModelError(), UnauthenticatedError(), OSError(28, "disk full")]
)
async def test_outage_is_waited_out_without_describing_again(accept, log, encoded, fault):
    log.faults = [fault] * (TRIES + 3)
    assert (await accept(RED)).status == "stored"
    assert len(encoded) == 1


@pytest.mark.parametrize("fault", [RuntimeError(), InvalidInputError()])
async def test_fault_that_stays_is_raised_and_never_a_rejection(accept, log, fault):
    log.faults = [fault] * TRIES
    with pytest.raises(type(fault)):
        await accept(RED)
    assert (await accept(RED)).status == "stored"


async def test_redelivered_photos_survive_their_trial(accept):
    assert (await accept(b"text", redelivered=True)).reason == "not an image"
    assert (await accept(RED, redelivered=True)).caption == "a red wall"


async def test_crash_is_blamed_on_its_own_photo():
    trial = dying_of(signal.SIGSEGV)
    checks = map(trial.check, [b"fine", b"!", b"fine"])
    before, crash, after = await asyncio.gather(*checks, return_exceptions=True)
    await trial.close()
    assert (before, type(crash), after) == (None, BadPhotoError, None)


async def test_decoder_that_hangs_is_not_waited_out_as_an_outage(monkeypatch):
    monkeypatch.setattr("lifelog_ingest.trial_decoder._DEADLINE_SECONDS", 0.01)
    with pytest.raises(LifelogError, match="in time"):
        await TrialDecoder(["sleep", "60"]).check(b"!")


async def test_kill_from_outside_is_not_blamed_on_the_photo():
    with pytest.raises(LifelogError) as raised:
        await dying_of(signal.SIGKILL).check(b"!")
    assert not isinstance(raised.value, BadPhotoError)


CRASHING_SERVER = """
import asyncio, os, resource, sys
from support.ingest import MemoryLog
from lifelog_ingest import pipeline
from lifelog_ingest.settings import IngestSettings

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
pipeline.Photo = lambda data: os.abort()
server = pipeline.Pipeline(IngestSettings(data_dir=sys.argv[1]), None, MemoryLog())
asyncio.run(server.accept(pipeline.Arrival("me", "import", "a", b"!"), outlast_outages=False))
"""


async def test_photo_that_crashed_the_server_is_rejected_whenever_it_returns(
    settings, describer, log, tmp_path, monkeypatch
):
    tests = Path(__file__).parents[1]
    assert await run(sys.executable, "-c", CRASHING_SERVER, tmp_path, cwd=tests) == -signal.SIGABRT

    monkeypatch.setattr("lifelog_ingest.suspects.TrialDecoder", lambda: dying_of(signal.SIGABRT))
    pipeline = Pipeline(settings(), describer, log)
    receipts = [
        await pipeline.accept(Arrival("me", "import", "a", data), outlast_outages=False)
        for data in (b"!", RED, b"!")
    ]
    await pipeline.close()
    crashes = "crashes the image decoder"
    assert [receipt.reason for receipt in receipts] == [crashes, None, crashes]
    assert len(list((tmp_path / "decoding").iterdir())) == 1


async def test_photos_are_taken_though_no_mark_can_be_written(accept, tmp_path):
    (tmp_path / "decoding").write_text("not a folder")
    assert (await accept(RED)).caption == "a red wall"
