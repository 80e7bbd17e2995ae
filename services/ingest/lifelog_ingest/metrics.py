"""What ingest tells Prometheus. No label names a wearer or a device."""

from prometheus_client import Counter, Gauge, Histogram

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

# A series that is born at 1 shows no increase, and its alert would miss the first event.
for _outcome in ("captioned", "unusable", "duplicate", "rejected", "failed"):
    PHOTOS.labels(_outcome)
for _cause in ("topic", "backlog"):
    DROPPED.labels(_cause)
