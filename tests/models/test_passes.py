import torch

from lifelog.models.captioner import Captioner, Memory
from lifelog.models.passes import Begin


@torch.no_grad()
def test_served_step_on_projected_regions_is_the_step_that_was_trained():
    torch.manual_seed(0)
    captioner = Captioner(words=30, hidden=32).eval()
    for tensor in captioner.from_region.weight, captioner.region_mean:
        tensor.uniform_(-0.05, 0.05)
    regions = torch.randint(40, (2, 196, 1024), dtype=torch.uint8)
    photos = regions, torch.randn(2, 1024), torch.randint(30, (2, 23)), torch.rand(2, 23)
    word = captioner.embedded(torch.tensor([[4], [5]]))

    memory, state = captioner.begin(*photos)
    _, *served = Begin(captioner)(*photos)
    assert served[4].shape == (2, 196, 32)
    torch.testing.assert_close(
        captioner.step(Memory(*served), word, state), captioner.step(memory, word, state)
    )
