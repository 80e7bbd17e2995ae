"""The captioners that can be trained, by name."""

from typing import TypeAlias

from lifelog.errors import InvalidInputError
from lifelog.models.captioner import Captioner
from lifelog.models.vector_captioner import DENSE_LINKS, VectorCaptioner

AnyCaptioner: TypeAlias = Captioner | VectorCaptioner


def new_captioner(architecture: str, words: int, vector: int) -> AnyCaptioner:
    match architecture:
        case "attention":
            return Captioner(words)
        case "lstm":
            return VectorCaptioner(words, vector, width=256, hidden=256)
        case "dense-lstm":
            return VectorCaptioner(words, vector, width=256, hidden=256, links=DENSE_LINKS)
        case "small":
            return VectorCaptioner(words, vector, width=128, hidden=256)
    raise InvalidInputError(f"there is no architecture named {architecture!r}")
