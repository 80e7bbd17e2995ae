import math
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifelog.models.vocabulary import END
from lifelog_decoder.beam_search import BeamSearch, Rules

WORDS = range(END + 1, END + 8)


def random_model(seed, end_weight=1.0):
    def model(words):
        chance = random.Random(repr((seed, words)))
        weights = {word: chance.random() ** 3 for word in WORDS}
        weights[END] = end_weight * chance.random() ** 3 + 1e-30
        return {word: math.log(w / sum(weights.values())) for word, w in weights.items()}

    return model


def table_model(table):
    return lambda words: {word: math.log(p) for word, p in table.get(words, {END: 1}).items()}


def search(model, rules):
    state = BeamSearch(rules)
    while not state.done:
        odds = [model(beam.words) for beam in state.beams]
        state.advance([sorted(one.items(), key=lambda item: -item[1]) for one in odds])
    return state.sentence()


def plain_search(model, rules):
    """The paper's search as it is told: every step taken, and the choice made at the end."""
    beams, complete = [((), 0.0)], []
    for _ in range(rules.max_words + 1):
        longer = []
        for words, score in beams:
            odds = model(words)
            top = sorted(odds, key=odds.get, reverse=True)[: rules.width]
            if END in top and len(words) >= rules.min_words and words[-1] not in rules.dangling:
                penalty = (5 + len(words)) ** rules.gamma / 6**rules.gamma
                complete.append(((score + odds[END]) / penalty, words))
            for word in WORDS:
                pairs = list(pairwise((*words, word)))
                if len(set(pairs)) == len(pairs) and words[-1:] != (word,):
                    longer.append(((*words, word), score + odds[word]))
        beams = sorted(longer, key=lambda beam: -beam[1])[: rules.width]
    return max(complete)[1] if complete else None


any_rules = st.builds(
    Rules,
    width=st.integers(1, 5),
    gamma=st.sampled_from([0, 0.4, 0.9]),
    max_words=st.integers(3, 9),
    dangling=st.frozensets(st.sampled_from(WORDS), max_size=2),
)


@given(st.integers(), any_rules)
def test_agrees_with_the_plain_search(seed, rules):
    expected = plain_search(random_model(seed), rules)
    found = search(random_model(seed), rules)
    assert found == expected if expected else len(found) <= rules.max_words


@given(st.integers(), any_rules)
def test_model_that_never_ends_still_gives_a_tidy_sentence(seed, rules):
    words = search(random_model(seed, end_weight=0), rules)
    assert len(words) <= rules.max_words
    assert END not in words
    assert not set(words[-1:]) & rules.dangling
    assert len(set(pairwise(words))) == len(words[1:])
    if not rules.dangling:
        assert len(words) == rules.max_words


def test_complete_sentence_beats_a_likelier_incomplete_one():
    table = {(): {4: 0.9, 5: 0.1}, (4,): {6: 1}, (4, 6): {7: 1}, (4, 6, 7): {8: 1}}
    assert search(table_model(table), Rules(min_words=1, max_words=3)) == (5,)


@pytest.mark.parametrize(("gamma", "expected"), [(0, (5,)), (0.4, (4, 6, 7, 8))])
def test_length_normalisation_favours_the_longer_sentence(gamma, expected):
    table = {(): {4: 0.48, 5: 0.52}, (4,): {6: 1}, (4, 6): {7: 1}, (4, 6, 7): {8: 1}}
    assert search(table_model(table), Rules(gamma=gamma, min_words=1)) == expected
