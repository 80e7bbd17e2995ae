"""A captioner as the two passes that serving makes: one for each photo, and one for each word."""

from typing import TypeAlias

from torch import Tensor, nn

from lifelog.models.captioner import Captioner, Memory
from lifelog.models.vector_captioner import VectorCaptioner

AnyCaptioner: TypeAlias = Captioner | VectorCaptioner

CHOICES = 12  # for each beam: enough for the widest search, with some words ruled out


class Begin(nn.Module):
    def __init__(self, captioner: AnyCaptioner) -> None:
        super().__init__()
        self.captioner = captioner

    def forward(
        self, regions: Tensor, vector: Tensor, tag_words: Tensor, tag_scores: Tensor
    ) -> tuple[Tensor, ...]:
        memory, state = self.captioner.begin(regions, vector, tag_words, tag_scores)
        if isinstance(self.captioner, Captioner):
            memory = memory._replace(regions=self.captioner.projected(regions))
        return state, *(part for part in memory if part is not None)


class Step(nn.Module):
    def __init__(self, captioner: AnyCaptioner) -> None:
        super().__init__()
        self.captioner = captioner

    def forward(
        self, words: Tensor, state: Tensor, penalties: Tensor, parts: list[Tensor]
    ) -> tuple[Tensor, ...]:
        memory = Memory(*parts)
        word = self.captioner.embedded(words)
        thought, state, *attention = self.captioner.step(memory, word, state)
        odds = self.captioner.next_word(memory, thought).log_softmax(-1) - penalties[:, None]
        best, choices = odds.topk(min(CHOICES, odds.shape[-1]))
        return choices, best, state, *attention
