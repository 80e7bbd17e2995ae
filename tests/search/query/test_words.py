import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifelog_search.query.words import stems, words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Where did I see my DOG\u2019s ball?", "dogs balls"),
        ("men skiing", "a man on skis"),
        ("Cafe\u0301s", "café"),
        ("\ufeff\uff44\uff4f\uff47\r\n", "dog"),
        ("hot-dogs", "a hotdog"),
    ],
)
def test_forms_of_a_word_share_a_stem(one, other):
    assert stems(one) == stems(other) != []


@pytest.mark.parametrize(("one", "other"), [("hot dog", "dog"), ("glasses", "glass")])
def test_different_things_do_not(one, other):
    assert not set(stems(one)) & set(stems(other))


@given(st.text())
def test_a_words_span_holds_that_word(text):
    for word in words(text):
        assert word.stem.isalnum()
        assert stems(text[word.start : word.end]) == [word.stem]
