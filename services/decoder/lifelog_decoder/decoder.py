"""Writes a photo's caption, from its features and tags."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Attention, Caption, Features, Tag
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog.runtimes.cpu import Network, in_any_size
from lifelog_decoder.beam_search import Rules
from lifelog_decoder.explanation import explain_sentence
from lifelog_decoder.flight import Step
from lifelog_decoder.grounding import Grounding
from lifelog_decoder.scheduler import STAGE, Scheduler, Start
from lifelog_decoder.writer import Writer

SEATS = 64


class BeamDecoder:
    def __init__(
        self,
        settings: ModelSettings,
        width: int = Rules.width,
        gamma: float = Rules.gamma,
        *,
        grounded: bool = True,
    ) -> None:
        self._bundle = bundle = Bundle(settings.bundle)
        self._writer = writer = Writer(bundle, width, gamma, grounded=grounded)
        self.model, self.reads = writer.model, writer.reads
        weights = cache(lambda: bundle.weights("decoder"))
        self._begin = Network(bundle.build("decoder/begin", weights, settings), streams=1)
        self._step = in_any_size(bundle.build("decoder/step", weights, settings), streams=1)
        self._scheduler: Scheduler[Grounding] = Scheduler(self._bind, writer.rules, SEATS)

    @classmethod
    def load(cls, settings: ModelSettings) -> Self:
        """A warm decoder."""
        decoder = cls(settings)
        decoder._scheduler.submit(lambda: decoder._look(decoder._writer.blank(), ())).result()
        return decoder

    async def caption(
        self, features: Features, tags: Sequence[Tag], *, explain: bool = False
    ) -> Caption:
        backbone.check_space(features.vector, self.reads.space)
        self._bundle.check_lineage(features.vector)
        caption, words = self._writer.caption(*await self._search(features, tags), tags)
        if not explain:
            return caption
        attention = await asyncio.to_thread(self._explain, features, tags, words)
        return replace(caption, attention=attention)

    def close(self) -> None:
        self._scheduler.close()

    async def _search(
        self, features: Features, tags: Sequence[Tag]
    ) -> tuple[Grounding, tuple[int, ...]]:
        with STAGE.job() as job:
            answer = self._scheduler.submit(job.starting(lambda: self._look(features, tags)))
            return await asyncio.wrap_future(answer)

    def _explain(
        self, features: Features, tags: Sequence[Tag], words: Sequence[int]
    ) -> tuple[Attention, ...]:
        _, state, memory = self._look(features, tags)
        heard = [tag for tag in tags if any(self.reads.heeded([(tag.name, tag.score)]))]
        width, vocabulary = self._writer.rules.width, self._writer.vocabulary
        step, beams = self._step(1, width), np.tile(state, (width, 1))
        return tuple(explain_sentence(step, beams, memory, vocabulary, words, heard))

    def _bind(self, words: NDArray[Any], *buffers: NDArray[Any]) -> Step:
        return self._step(*words.shape).bind(words, *buffers)

    def _look(self, features: Features, tags: Sequence[Tag]) -> Start[Grounding]:
        inputs = self._writer.inputs(features, tags)
        state, *memory = (batch[0] for batch in self._begin(*(one[None] for one in inputs)))
        grounding, penalties = self._writer.ground(memory[0], tags)
        return Start(grounding, state, [penalties, *memory])
