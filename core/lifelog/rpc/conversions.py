"""Domain values as messages, and back. Those that hold arrays are in `tensors`."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from lifelog.domain import Attention, Box, Caption, Tag, Tagging, TimeSource, Unusable
from lifelog.errors import InvalidInputError
from lifelog.v1 import common_pb2 as pb

_UNUSABLE: dict[Unusable | None, pb.Unusable.ValueType] = {
    None: pb.UNUSABLE_UNSPECIFIED,
    **{reason: pb.Unusable.Value(f"UNUSABLE_{reason.name}") for reason in Unusable},
}
_TIME_SOURCES = {source: pb.TimeSource.Value(f"TIME_SOURCE_{source.name}") for source in TimeSource}


def timestamp_to_proto(moment: datetime) -> Timestamp:
    message = Timestamp()
    message.FromDatetime(moment)
    return message


def tags_to_proto(tags: Iterable[Tag]) -> list[Any]:
    """As fields, which a message takes in three times as fast as it copies other messages."""
    return [{"name": t.name, "score": t.score, "box": t.box and vars(t.box)} for t in tags]


def tag_from_proto(message: pb.Tag) -> Tag:
    box = message.box
    return Tag(
        message.name,
        message.score,
        Box(box.left, box.top, box.right, box.bottom) if message.HasField("box") else None,
    )


def tagging_to_proto(tagging: Tagging) -> pb.Tagging:
    return pb.Tagging(model=tagging.model, tags=tags_to_proto(tagging.tags))


def tagging_from_proto(message: pb.Tagging) -> Tagging:
    return Tagging(message.model, tuple(map(tag_from_proto, message.tags)))


def caption_to_proto(caption: Caption) -> pb.Caption:
    attention = (
        pb.Attention(word=one.word, regions=one.regions, tags=tags_to_proto(one.tags))
        for one in caption.attention
    )
    return pb.Caption(
        model=caption.model, text=caption.text, confidence=caption.confidence, attention=attention
    )


def caption_from_proto(message: pb.Caption) -> Caption:
    attention = (
        Attention(one.word, tuple(one.regions), tuple(map(tag_from_proto, one.tags)))
        for one in message.attention
    )
    return Caption(message.model, message.text, message.confidence, tuple(attention))


def unusable_to_proto(reason: Unusable | None) -> pb.Unusable.ValueType:
    return _UNUSABLE[reason]


def unusable_from_proto(number: pb.Unusable.ValueType) -> Unusable | None:
    for reason, known in _UNUSABLE.items():
        if known == number:
            return reason
    raise InvalidInputError(f"unknown reason for an unusable frame: {number}")


def time_source_to_proto(source: TimeSource) -> pb.TimeSource.ValueType:
    return _TIME_SOURCES[source]


def time_source_from_proto(number: pb.TimeSource.ValueType) -> TimeSource:
    for source, known in _TIME_SOURCES.items():
        if known == number:
            return source
    raise InvalidInputError(f"unknown time source: {number}")
