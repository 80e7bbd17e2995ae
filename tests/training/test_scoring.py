import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

from lifelog.models.vocabulary import Vocabulary
from lifelog_training import scoring
from lifelog_training.reward import INVENTION_PRICE, Reward

REFERENCES = {
    "1": ["a dog runs on the grass", "a brown dog on a lawn"],
    "2": ["a cat sleeps on a sofa", "the cat lies on a couch"],
    "3": ["two men ride horses", "men on brown horses"],
}


def test_reward_is_the_standard_cider_less_a_price_for_each_invention():
    words = sorted({word for group in REFERENCES.values() for s in group for word in s.split()})
    vocabulary = Vocabulary.of(words, things=["dog", "cat", "horses"])
    encoded = {k: [tuple(vocabulary.encode(s.split())) for s in v] for k, v in REFERENCES.items()}
    reward = Reward(encoded.values(), vocabulary)
    ours = {"1": "a brown dog runs", "2": "a dog sleeps on a couch", "3": "men ride horses"}
    _, expected = Cider().compute_score(
        {k: [f"{s} END" for s in v] for k, v in REFERENCES.items()},
        {k: [f"{s} END"] for k, s in ours.items()},
    )
    found = [reward([tuple(vocabulary.encode(s.split()))], encoded[k])[0] for k, s in ours.items()]
    assert found == pytest.approx(expected - [0, INVENTION_PRICE, 0])


def test_invention_is_a_named_class_that_is_not_there():
    captions = {"1": "a puppy and a hot dog", "2": "a kitten on a sofa", "3": "a man on a pony"}
    objects = {"1": {"dog"}, "2": {"cat"}, "3": {"person", "horse"}, "4": {"hot dog", "couch"}}
    rates = scoring.invention_rates(captions, REFERENCES, objects)
    assert rates == pytest.approx({"chair": 1 / 3, "chair_strict": 2 / 3})


def test_average_precision_skips_rare_classes_and_gives_ties_no_credit():
    there = np.array([[1, 1], [0, 0], [1, 0], [1, 0]], bool)
    ranked = np.array([[0.9, 0], [0.8, 1], [0.7, 1], [0.6, 1]])
    assert scoring.mean_average_precision(ranked, there) == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert scoring.mean_average_precision(0 * ranked, there) == pytest.approx(
        (1 / 2 + 2 / 3 + 3 / 4) / 3
    )
