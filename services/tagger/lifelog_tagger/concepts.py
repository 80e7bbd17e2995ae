"""The concepts that the tagger scores: the bundle's, and any that a team adds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lifelog.errors import InvalidInputError
from lifelog.models.backbone import Weights
from lifelog.models.bundle import Bundle
from lifelog.models.concepts import concept_vectors
from lifelog.models.settings import ModelSettings
from lifelog.models.text import TextEmbedder

MAX_ADDED = 5000
MAX_NAME_LENGTH = 60
MATRIX = "open.concepts.weight"


def read_names(path: Path) -> list[str]:
    """One name a line, in any case. Blank lines, repeats and # comments are skipped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").lower().splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"cannot read the concepts in {path}: {error}") from error
    names: dict[str, None] = {}
    for number, line in enumerate(lines, 1):
        name = " ".join(line.split())
        if not name or name.startswith("#"):
            continue
        if len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise InvalidInputError(
                f"{path}, line {number}: a concept is up to {MAX_NAME_LENGTH} printable characters"
            )
        names[name] = None
    if len(names) > MAX_ADDED:
        raise InvalidInputError(f"{path} holds {len(names)} concepts, and the limit is {MAX_ADDED}")
    return list(names)


def scorer_weights(bundle: Bundle, added: Sequence[str], settings: ModelSettings) -> Weights:
    """The network's weights, with a row for each added concept after the bundle's own."""
    weights = {
        name: array.astype(np.float32) if array.dtype.kind == "f" else array
        for name, array in bundle.weights("tagger").items()
    }
    weights[MATRIX] = weights["concepts.whole"] * weights["concepts.steps"][:, None]
    if added:
        vectors = concept_vectors(added, TextEmbedder(bundle, settings))
        rows = (vectors - weights["added.mean"]) @ weights["open.from_vector.weight"].T
        more = {
            MATRIX: rows,
            "photo_gain": np.full(len(added), weights["added.gains"][0]),
            "cell_gain": np.full(len(added), weights["added.gains"][1]),
            "bias": rows @ weights["added.bias_direction"] + weights["added.bias"],
        }
        weights |= {name: np.concatenate([weights[name], tail]) for name, tail in more.items()}
    return weights
