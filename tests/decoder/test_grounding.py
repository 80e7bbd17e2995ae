import numpy as np
import pytest

from lifelog.domain import Tag
from lifelog.models.vocabulary import Vocabulary
from lifelog_decoder.grounding import Grounding, plain_statement, search_rules

SUPPORT = {
    "a": 0.01,
    "hand": 0.9,
    "man": 0.7,
    "clock": 0.01,
    "asian": 0.9,
    "black": 0.5,
    "lamp": 0.4,
    "wall": 0.9,
    "with": 0.5,
    "an": 0.5,
}
VOCABULARY = Vocabulary.of(SUPPORT, things=["hand", "man", "clock", "lamp", "wall"])


def grounding(*tags):
    support = np.array([0.5] * 4 + [*SUPPORT.values()], np.float32)
    return Grounding(VOCABULARY, np.log(support / (1 - support)), [Tag(t, 0.8) for t in tags])


def allowed(*tags):
    return {VOCABULARY.words[w] for w in np.flatnonzero(grounding(*tags).penalties(True) == 0)}


def test_marks_unsupported_things_and_guesses_at_origin_are_ruled_out():
    assert allowed("man", "clock") == {"<end>", "a", "an", "with", "hand", "man", "black", "wall"}


def test_a_fairly_likely_thing_needs_a_tag_to_bear_it_out():
    assert ("lamp" in allowed("lamp"), "lamp" in allowed()) == (True, False)


def test_a_hand_alone_gives_no_gender():
    assert "man" not in allowed("hand", "person")
    assert "man" in allowed("hand", "man")


def test_a_person_is_given_no_colour():
    rules = search_rules(VOCABULARY, 3, 0.4)
    black, man, clock = VOCABULARY.encode(["black", "man", "clock"])
    assert (rules.may_follow((black,), man), rules.may_follow((black,), clock)) == (False, True)


def test_caption_is_as_sure_as_its_least_sure_thing():
    sentence = VOCABULARY.encode(["a", "man", "a", "hand"])
    assert grounding("man", "hand").confidence(sentence) == pytest.approx((0.7 + 0.8) / 2)


def test_plain_statement_lists_only_sure_tags_once():
    tags = [
        Tag("cell phone", 0.9),
        Tag("phone", 0.8),
        Tag("man", 0.8),
        Tag("desk", 0.7),
        Tag("cat", 0.2),
    ]
    assert plain_statement(tags) == ("in view: cell phone, desk", 0.7)
    assert plain_statement(tags[-1:]) == plain_statement([]) == ("an unclear view", 0)


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("a hand with a black clock", "a hand"),
        ("a hand with a wall clock with a man", "a hand"),
        ("a hand with a wall", "a hand with a wall"),
        ("a clock with a hand", ""),
        ("a hand with a black", "a hand"),
    ],
)
def test_caption_stops_before_a_phrase_whose_noun_is_doubted_or_missing(written, kept):
    assert VOCABULARY.decode(grounding().trimmed(VOCABULARY.encode(written.split()))) == kept


@pytest.mark.parametrize("written", ["a cat lying down", "a cat sleeping during the day"])
def test_whole_sentence_that_ends_on_no_thing_is_left_alone(written):
    vocabulary = Vocabulary.of(dict.fromkeys(written.split()), things=["cat"])
    sure = Grounding(vocabulary, np.full(len(vocabulary), 9, np.float32), [Tag("cat", 0.9)])
    assert vocabulary.decode(sure.trimmed(vocabulary.encode(written.split()))) == written


def test_a_worn_view_asks_more_of_cocos_objects():
    vocabulary = Vocabulary.of(["view", "clock"], things=["clock"])

    def penalty(view):
        support = np.array([0.5] * 4 + [view, 0.7], np.float32)
        grounding = Grounding(vocabulary, np.log(support / (1 - support)), [Tag("clock", 0.8)])
        return grounding.penalties(True)[-1]

    assert penalty(view=0.01) == 0 < penalty(view=0.5)


def test_a_tag_bears_out_its_plural_and_no_thing_is_named_in_both_forms():
    nouns = ["bench", "benches", "knife", "knives"]
    vocabulary = Vocabulary.of(nouns, things=nouns)
    penalties = Grounding(vocabulary, np.ones(8, np.float32), [Tag("bread knife", 0.9)]).penalties
    assert (penalties(True)[4:] == 0).tolist() == [False, False, True, True]
    bench, benches, _, knives = vocabulary.encode(nouns)
    rules = search_rules(vocabulary, 3, 0.4)
    assert [rules.may_follow((bench,), word) for word in (benches, knives)] == [False, True]


def test_article_fits_the_next_word():
    rules = search_rules(VOCABULARY, 3, 0.4)
    a, an, wall, asian = VOCABULARY.encode(["a", "an", "wall", "asian"])
    assert [rules.may_follow((first,), wall) for first in (a, an)] == [True, False]
    assert [rules.may_follow((first,), asian) for first in (a, an)] == [False, True]
