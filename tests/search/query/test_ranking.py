from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from support.entries import make_entry
from support.fakes import vector

from lifelog_search.index.fields import fields_of
from lifelog_search.query.ranking import TextRanking, prompt

WORDS = st.sampled_from(["dog", "dogs", "beach", "ball", "red ball", "hot dog"])
UNLIKE = vector("green", baseline=0.25)


def test_the_encoder_is_asked_for_the_thing_not_the_question():
    assert prompt("Where did I see my black and white dog?") == "a photo of a black and white dog."


def test_a_photo_that_resembles_every_text_must_resemble_the_query_more():
    ranking = TextRanking("seaside", replace(vector("red"), values=vector("red").values / 4))
    assert ranking.score(make_entry(1, vector=vector("red", baseline=0.2)))
    assert ranking.score(make_entry(1, vector=vector("red", baseline=0.3))) is None


def test_a_doubtful_tag_helps_but_finds_nothing_alone():
    ranking = TextRanking("dog", vector("red"))
    assert ranking.score(make_entry(1, tags={"dog": 0.2}, vector=UNLIKE)) is None
    tagged = make_entry(1, "a dog", tags={"dog": 0.2}, vector=UNLIKE)
    assert ranking.score(tagged) > ranking.score(make_entry(1, "a dog", vector=UNLIKE))


@given(st.lists(WORDS, min_size=1), st.lists(WORDS), st.dictionaries(WORDS, st.floats(0, 1)))
def test_an_unlike_photo_matches_just_when_the_index_holds_every_word(query, caption, tags):
    ranking = TextRanking(" ".join(query), vector("red"))
    stored = make_entry(1, " ".join(["a", *caption]), tags=tags, vector=UNLIKE)
    has_all = set(ranking.probe.terms) <= set(fields_of(stored).terms)
    assert (ranking.score(stored) is not None) == has_all
