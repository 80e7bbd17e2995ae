"""Paper 1's decoder: an LSTM that attends to the photo's regions and to its tags."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelog.models.backbone import REGION_STEP, WIDTH

REGION = 1024
WORD = 512
KEY = 64
CODE = 256  # words are stored this narrow, in one table for reading and for writing


class Memory(NamedTuple):
    """What is computed once for a photo, and shared by all its beams at every step."""

    support: Tensor  # for each word, the log odds that a description of the photo would use it
    gist: Tensor
    tags: Tensor | None = None
    tag_keys: Tensor | None = None
    regions: Tensor | None = None  # bytes, until `projected`; a training sentence may have none
    region_keys: Tensor | None = None


def rows(layer: nn.Module, x: Tensor) -> Tensor:
    """The layer as a plain matrix product, which is the form that int8 is built from."""
    flat: Tensor = layer(x.flatten(0, 1))
    return torch.unflatten(flat, 0, x.shape[:2])


def lstm_step(gates: nn.Module, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    keep, admit, show, news = rows(gates, torch.cat([x, hidden], -1)).chunk(4, -1)
    cell = (keep + 1).sigmoid() * cell + admit.sigmoid() * news.tanh()
    return show.sigmoid() * cell.tanh(), cell


class Captioner(nn.Module):
    """Tensors of a step are photos x beams x width."""

    def __init__(self, words: int, hidden: int = 512, dropout: float = 0.1) -> None:
        super().__init__()
        self.drop = nn.Dropout(dropout)
        self.codes = nn.Parameter(torch.randn(words, CODE) / CODE**0.5)
        self.word_bias = nn.Parameter(torch.zeros(words))
        self.embed = nn.Linear(CODE, WORD)
        self.vector_mean = nn.Buffer(torch.zeros(WIDTH))
        self.region_mean = nn.Buffer(torch.zeros(REGION))

        self.from_vector = nn.Linear(WIDTH, WORD)
        self.to_gist = nn.Linear(2 * WORD, hidden)
        self.to_support = nn.Linear(hidden, CODE)
        self.support_bias = nn.Parameter(torch.full((words,), -6.0))
        self.tag_trust = nn.Parameter(torch.ones(()))
        self.to_state = nn.Linear(hidden, hidden)
        self.tag_key = nn.Linear(WORD, KEY)
        self.region_key = nn.Linear(REGION, KEY)

        self.queries = nn.Linear(hidden + WORD, 2 * KEY)
        # The 2048-wide context meets its weights in two parts, so that one can be left out.
        self.from_region = nn.Linear(REGION, hidden)
        self.from_words = nn.Linear(2 * WORD, hidden)
        self.gates = nn.Linear(2 * hidden, 4 * hidden)
        self.to_code = nn.Linear(2 * hidden, CODE + 1)
        nn.init.zeros_(self.from_region.weight)

    def embedded(self, words: Tensor) -> Tensor:
        return rows(self.embed, F.embedding(words, self.codes) * CODE**0.5)

    def begin(
        self, regions: Tensor | None, vector: Tensor, tag_words: Tensor, tag_scores: Tensor
    ) -> tuple[Memory, Tensor]:
        """A photo's memory, and the state of its one beam."""
        weights = tag_scores.sqrt()[..., None]
        tags = self.embedded(tag_words) * weights
        seen = self.from_vector(self.drop(F.normalize(vector - self.vector_mean) * WIDTH**0.5))
        gist = self.to_gist(self.drop(torch.cat([F.silu(seen), tags.sum(1) / 2], -1)))
        support = F.linear(self.to_support(F.silu(gist)), self.codes, self.support_bias)
        support = support.scatter_add(
            1, tag_words, (self.tag_trust * weights[..., 0]).type_as(gist)
        )
        region_keys = None
        if regions is not None:
            region_keys = rows(self.region_key, regions.to(gist.dtype)) * REGION_STEP
        memory = Memory(support, gist, tags, rows(self.tag_key, tags), regions, region_keys)
        cell = self.to_state(gist)[:, None]
        return memory, torch.cat([cell.tanh() / 2, cell], -1)

    def projected(self, regions: Tensor) -> Tensor:
        """What each region would add to the context, were all the attention on it.

        A search reads these at every word, and they are half the size of the regions as floats.
        Training has no use for them, since dropout comes between the attention and this layer.
        """
        counts = rows(self.from_region, regions.type_as(self.region_mean))
        centred = counts - self.from_region(self.region_mean[None] / REGION_STEP)
        projected: Tensor = (centred * REGION_STEP + self.from_region.bias) / 4
        return projected

    def step(self, memory: Memory, word: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """Read the embedded last word.

        Returns what `next_word` needs, the new state, and the attention to tags and to regions.
        """
        assert memory.tags is not None and memory.tag_keys is not None
        hidden, cell = state.chunk(2, -1)
        queries = rows(self.queries, torch.cat([hidden, word], -1)) / KEY**0.5
        for_tags, for_regions = queries.chunk(2, -1)
        attention = [(for_tags @ memory.tag_keys.mT).softmax(-1)]
        tag = attention[0] @ memory.tags
        context = rows(self.from_words, torch.cat([tag, word], -1)) + memory.gist[:, None]
        if memory.regions is not None and memory.region_keys is not None:
            attention.append((for_regions @ memory.region_keys.mT).softmax(-1))
            region = attention[1] @ memory.regions.to(word.dtype)
            if not memory.regions.is_floating_point():
                centred = self.drop(region * REGION_STEP - self.region_mean)
                region = rows(self.from_region, centred) / 4
            context = context + region
        context = (context / 2).tanh()
        hidden, cell = lstm_step(self.gates, context, hidden, cell)
        return torch.cat([hidden, context], -1), torch.cat([hidden, cell], -1), *attention

    def next_word(self, memory: Memory, thought: Tensor) -> Tensor:
        """Logits. The network sets, word by word, how far it leans on the photo's support."""
        code, lean = rows(self.to_code, thought).split([CODE, 1], -1)
        leaning: Tensor = lean.sigmoid() * memory.support[:, None]
        logits = F.linear(2 * code.flatten(0, 1), self.codes, self.word_bias)
        return torch.unflatten(logits, 0, code.shape[:2]) + leaning
