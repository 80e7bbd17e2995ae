import pytest
import torch
from torch import nn

from lifelog_training import rounds


def fit(checkpoint, score=None, stop_at=None):
    torch.manual_seed(0)
    network, seen = nn.Linear(3, 1), []

    def loss():
        return (network(torch.eye(3)) - 1).square().mean()

    def steps(number):
        if number == stop_at:
            raise KeyboardInterrupt
        seen.append(number)
        return [loss] * 4

    rounds.run(
        rounds.Phase("fit", 12, 0.01, steps, score or (lambda: -float(loss()))), network, checkpoint
    )
    return network.weight.tolist(), seen


def test_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "cut.pt", stop_at=5)
    assert fit(tmp_path / "cut.pt") == (fit(tmp_path / "whole.pt")[0], list(range(5, 12)))


def test_stops_early_and_keeps_the_best_round(tmp_path):
    weights, seen = fit(tmp_path / "a.pt", iter([1, 2, 0, 0, 0, 0, 0]).__next__)
    assert len(seen) == 2 + rounds.PATIENCE
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "b.pt", stop_at=2)
    assert weights == torch.load(tmp_path / "b.pt")[0]["weight"].tolist()
