"""Scores a bundle on labelled photos, through the classes that the services run."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from lifelog.domain import Features, Tag
from lifelog.errors import InvalidInputError
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.reads import Reads
from lifelog.progress import track
from lifelog_decoder.decoder import SEATS, BeamDecoder
from lifelog_tagger.settings import TaggerSettings
from lifelog_tagger.tagger import ConceptTagger
from lifelog_training import features, scoring
from lifelog_training.datasets import Example


async def _captions(
    decoder: BeamDecoder, seen: Sequence[Features], tags: Sequence[Sequence[Tag]]
) -> list[str]:
    captions = []
    for start in track(range(0, len(seen), SEATS), "Captioning"):
        batch = map(decoder.caption, seen[start : start + SEATS], tags[start : start + SEATS])
        captions += [caption.text for caption in await asyncio.gather(*batch)]
    return captions


def _tagger_scores(
    tagger: ConceptTagger, seen: Sequence[Features], photos: Sequence[Example]
) -> dict[str, float]:
    labelled = [(f, p.objects) for f, p in zip(seen, photos, strict=True) if p.objects is not None]
    classes = sorted(
        {name for _, objects in labelled for name in objects}.intersection(tagger.names)
    )
    if not classes:
        return {}
    columns = [tagger.names.index(name) for name in classes]
    scores = np.stack([tagger.scores(one)[columns] for one, _ in labelled])
    there = np.array([[name in objects for name in classes] for _, objects in labelled])
    return {
        "tag_map": scoring.mean_average_precision(scores, there),
        "tag_calibration_error": scoring.calibration_error(scores, there),
    }


def evaluate(
    examples: Sequence[Example],
    settings: TaggerSettings,
    searches: Sequence[tuple[int, float]],
    grounded: bool = True,
) -> Iterator[dict[str, float]]:
    """One row of scores for each beam width and gamma."""
    photos = [example for example in examples if example.path and example.captions]
    if not photos:
        raise InvalidInputError("none of the captions' photos is in the photo folders")
    references = {photo.name: photo.captions for photo in photos}
    scorer = scoring.StandardScorer(scoring.tokenised(references))
    paths = [photo.path for photo in photos if photo.path]
    space = Reads.of(Bundle(settings.bundle)).space
    tags: list[Sequence[Tag]] = [() for _ in photos]
    tagger_scores = {}
    if space == backbone.SPACE:
        seen = [*map(features.of, features.extract(paths, settings))]
        with closing(ConceptTagger(settings)) as tagger:
            tags = [tagger.tagging(one).tags for one in track(seen, "Tagging")]
            tagger_scores = _tagger_scores(tagger, seen, photos)
    else:
        stored = features.extract_with_timm(paths, space.removeprefix("timm/"), settings.cache_dir)
        seen = [features.of(row, space) for row in stored]
    objects = {photo.name: photo.objects for photo in photos if photo.objects is not None}
    for width, gamma in searches:
        with closing(BeamDecoder(settings, width, gamma, grounded=grounded)) as decoder:
            captions = dict(
                zip(references, asyncio.run(_captions(decoder, seen, tags)), strict=True)
            )
        row = {"photos": len(photos), "width": width, "gamma": gamma}
        row |= scorer(scoring.tokenised({name: [caption] for name, caption in captions.items()}))
        if objects:
            row |= scoring.invention_rates({n: captions[n] for n in objects}, references, objects)
        yield row | tagger_scores
