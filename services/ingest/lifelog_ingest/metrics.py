"""What ingest tells Prometheus. No label names a wearer or a device."""

from datetime import UTC, datetime

from prometheus_client import Counter, Gauge, Histogram

from lifelog.domain import Entry, Unusable
from lifelog.errors import BadPhotoError, Flaw
from lifelog.metrics import SECONDS, Stage

ADMISSION = Stage("ingest")

PHOTOS = Counter("lifelog_ingest_photos", "Photos, by what became of them.", ["outcome"])
IN_FLIGHT = Gauge("lifelog_ingest_photos_in_flight", "Photos that have arrived and not ended.")
STEP_SECONDS = Histogram(
    "lifelog_ingest_step_seconds", "One try at a step for one photo, queues included.", ["step"]
)
RETRIES = Counter("lifelog_ingest_retries", "Steps that failed and were tried again.", ["step"])
DROPPED = Counter(
    "lifelog_ingest_messages_dropped", "MQTT messages dropped with no receipt.", ["cause"]
)
BROKER_CONNECTED = Gauge("lifelog_ingest_broker_connected", "1 while photos can arrive by MQTT.")
_REJECTIONS = Counter("lifelog_ingest_rejections", "Rejected photos, by their flaw.", ["cause"])
_UNUSABLE = Counter("lifelog_ingest_unusable_frames", "Frames that show nothing.", ["reason"])
_LAG = Histogram(
    "lifelog_ingest_lag_seconds", "From a photo's arrival to its entry.", buckets=SECONDS
)
_CONFIDENCE = Histogram(
    "lifelog_caption_confidence",
    "How well each new caption is supported by its photo.",
    buckets=[tenths / 10 for tenths in range(1, 11)],
)

# A series that is born at 1 shows no increase, and its alert would miss the first event.
for _outcome in ("captioned", "unusable", "duplicate", "rejected", "failed"):
    PHOTOS.labels(_outcome)
for _cause in ("topic", "backlog", "report"):
    DROPPED.labels(_cause)
for _step in ("lookup", "decode", "describe", "record"):
    RETRIES.labels(_step)
for _flaw in Flaw:
    _REJECTIONS.labels(_flaw)
for _reason in Unusable:
    _UNUSABLE.labels(_reason)


def note_entry(entry: Entry) -> None:
    _LAG.observe((datetime.now(UTC) - entry.arrival_time).total_seconds())
    if entry.description:
        _CONFIDENCE.observe(entry.description.caption.confidence)
    else:
        _UNUSABLE.labels(entry.unusable).inc()


def note_rejection(error: BadPhotoError) -> None:
    PHOTOS.labels("rejected").inc()
    _REJECTIONS.labels(error.flaw).inc()
