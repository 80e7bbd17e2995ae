"""The captioner's training data, as batches of tensors."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lifelog.models import backbone
from lifelog.models.reads import Reads
from lifelog.models.vocabulary import DANGLING, Vocabulary
from lifelog.models.words import base_forms, words_of
from lifelog_training.concepts.choose import listed
from lifelog_training.consensus import openings
from lifelog_training.datasets import Example
from lifelog_training.imagined import Imagination, ImaginedTags
from lifelog_training.reward import Reward, Sentence

MAX_WORDS = 19  # with the opening mark
TAGS = 20
FEW_TAGS = 0.15  # the share of training rows that lose most of their tags

IMAGINED_TAG_PHOTOS = 10_000


class Sight(NamedTuple):
    """The arguments of `Captioner.begin`."""

    regions: Tensor | None
    vector: Tensor
    tag_words: Tensor
    tag_scores: Tensor


@dataclass(frozen=True)
class View:
    """Photos as the encoder and tagger saw them. `rows[i]` says where example i is."""

    rows: dict[int, int]
    features: np.memmap
    odds: NDArray[np.float16]


def build_vocabulary(examples: Sequence[Example], concepts: Sequence[Sequence[str]]) -> Vocabulary:
    uses = Counter(w for e in examples if not e.held_out for c in e.captions for w in words_of(c))
    enough = 8 if uses.total() > 1_000_000 else 4
    words = [word for word, count in uses.most_common() if count >= enough]
    heads = {name for names in concepts for name in names if " " not in name}
    heads.update(listed("included", "caption_things"))
    things = (w for w in words if heads.intersection(base_forms(w)) and w not in DANGLING)
    return Vocabulary.of(words, things)


class Corpus:
    def __init__(
        self,
        examples: Sequence[Example],
        views: Sequence[View],
        vocabulary: Vocabulary,
        concepts: Sequence[str],
        reads: Reads,
    ) -> None:
        """Every example has captions. The first view holds every photo, as it was taken."""
        self.vocabulary = vocabulary
        self._concepts = concepts
        self._reads = reads
        self._views = views
        self._captions = [[" ".join(words_of(text)) for text in e.captions] for e in examples]
        self.sentences: list[list[Sentence]] = [
            [tuple(vocabulary.encode(text.split())) for text in group] for group in self._captions
        ]
        self.held_out = [i for i, e in enumerate(examples) if e.held_out]
        self.trainable = [i for i, e in enumerate(examples) if not e.held_out]
        self.photos = [i for i in self.trainable if examples[i].path]
        self.vectors = torch.tensor(
            views[0].features["vector"][[views[0].rows[i] for i in self.photos]]
        )
        several = (self.sentences[i] for i in self.trainable if len(self.sentences[i]) > 1)
        self.reward = Reward(several, vocabulary)
        self._opened: list[list[Sentence]] = [
            [(mark, *s) for mark, s in zip(openings(group, self.reward), group, strict=True)]
            for group in self.sentences
        ]
        self.imagines = False

    def learn_to_imagine(
        self, embed: Callable[[Sequence[str]], NDArray[np.float32]], everyday_texts: Tensor
    ) -> None:
        """Make sentences without a photo fit for training."""
        self._texts = torch.empty(len(self._captions), everyday_texts.shape[1])
        for start in range(0, len(self._captions), 10_000):
            groups = self._captions[start : start + 10_000]
            vectors = torch.from_numpy(embed([text for group in groups for text in group]))
            for row, group in enumerate(vectors.split([len(g) for g in groups]), start):
                self._texts[row] = group.mean(0)
        firsts = torch.from_numpy(embed([self._captions[i][0] for i in self.photos]))
        same_space = self._reads.space == backbone.SPACE
        self._from_one = Imagination(firsts, self.vectors, same_space=same_space)
        means = self._texts[self.photos]
        self._from_several = Imagination(means, self.vectors, same_space=same_space)
        plain = self._views[0]
        some = slice(None, None, 1 + len(plain.odds) // IMAGINED_TAG_PHOTOS)
        vectors, odds = torch.tensor(plain.features["vector"][some]), torch.tensor(plain.odds[some])
        self._imagined_tags = ImaginedTags(vectors, odds, everyday_texts)
        self.imagines = True

    def seen(self, examples: Sequence[int], *, vary: bool) -> Sight:
        return self.seen_with_cells(examples, vary=vary)[0]

    def seen_with_cells(
        self, examples: Sequence[int], *, vary: bool
    ) -> tuple[Sight, Tensor | None]:
        """Real photos. With `vary`, each comes from a view picked by chance."""
        picks = torch.randint(len(self._views) if vary else 1, (len(examples),)).tolist()
        where = [
            (self._views[v], self._views[v].rows[i]) for v, i in zip(picks, examples, strict=True)
        ]
        fields = {
            name: torch.from_numpy(np.stack([view.features[name][row] for view, row in where]))
            for name in self._views[0].features.dtype.names or ()
        }
        odds = torch.from_numpy(np.stack([view.odds[row] for view, row in where])).float()
        sight = Sight(fields.get("regions"), fields["vector"], *self._tags(odds, vary))
        return sight, fields.get("cells")

    def imagined(self, examples: Sequence[int]) -> Sight:
        texts = self._texts[list(examples)]
        alone = torch.tensor([len(self.sentences[i]) == 1 for i in examples])
        draws = torch.empty(2, *texts.shape)
        with torch.autocast("cpu", enabled=False):  # tags turn on small differences of cosines
            for imagination, chosen in ((self._from_one, alone), (self._from_several, ~alone)):
                draws[:, chosen] = torch.stack(imagination.draw(texts[chosen]))
            odds = self._imagined_tags(draws[1])
        return Sight(None, draws[0], *self._tags(odds, vary=True))

    def fitting(self, example: int) -> list[Sentence]:
        """Its opened sentences, less the long ones, which cut short would teach a bad ending."""
        group = self._opened[example]
        return [s for s in group if len(s) <= MAX_WORDS] or [min(group, key=len)]

    def by_length(self, size: int) -> Iterator[list[tuple[int, Sentence]]]:
        """Every opened sentence with its example, in batches that need almost no padding."""
        pairs = [(i, s) for i in self.trainable for s in self.fitting(i)]
        keys = torch.tensor([len(s) for _, s in pairs]) + 1.5 * torch.rand(len(pairs))
        batches = keys.argsort().split(size)
        for batch in torch.randperm(len(batches)).tolist():
            yield [pairs[row] for row in batches[batch].tolist()]

    def _tags(self, odds: Tensor, vary: bool) -> tuple[Tensor, Tensor]:
        best, concepts = odds.topk(min(TAGS, odds.shape[1]))
        rows = [
            self.vocabulary.encode_tags(
                self._reads.heeded(zip((self._concepts[c] for c in row), scores, strict=True))
            )
            for row, scores in zip(concepts.tolist(), best.sigmoid().tolist(), strict=True)
        ]
        words, scores = (torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True))
        # A team's own detector may report only a few tags, or none.
        few = torch.rand(len(words), 1) < FEW_TAGS * vary
        kept = ~few | (torch.rand(words.shape) < torch.rand(len(words), 1) - 0.5)
        return words * kept, scores * kept
