"""Offsets the error of seven-bit weights, from what the layers see on sample photos.

Rounded naively, CLIP's ResNet keeps a cosine of only 0.8 with itself: its channels carry large
constants, which turn rounding errors into shifts, and its first layers look for fine texture in
inputs that are mostly smooth.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelog.models.backbone import Weights
from lifelog.models.graphs import FOR_INT8, SEVEN_BITS, quantise_rows

SMALL = 40_000  # layers with fewer weights are rounded with care, and ship in the bundle


def _rounded(weight: Tensor) -> Tensor:
    whole, steps = quantise_rows(weight.numpy(), SEVEN_BITS)
    return torch.from_numpy(whole * steps[:, None, None, None])


def _rounded_with_feedback(weight: Tensor, patches: Tensor) -> Tensor:
    """Round one input's weights at a time, and let the inputs still to come absorb the error."""
    rows = weight.flatten(1).double()
    steps = rows.abs().amax(1).clamp(min=1e-8) / SEVEN_BITS
    largest = rows.abs().argmax(1)
    covariance = patches.T.cov().double()
    covariance += 1e-3 * covariance.diag().mean() * torch.eye(len(covariance))
    spread = torch.linalg.cholesky(covariance.inverse(), upper=True)
    for column in range(rows.shape[1]):
        whole = (rows[:, column] / steps).round().clamp(-SEVEN_BITS, SEVEN_BITS)
        # The largest weight sets the row's step when the model is assembled, so it stays put.
        whole = torch.where(largest == column, whole.sign() * SEVEN_BITS, whole)
        error = (rows[:, column] - whole * steps) / spread[column, column]
        rows -= error[:, None] * spread[column]
    return rows.float().reshape(weight.shape)


def _watch(stand_ins: Weights, name: str, conv: nn.Conv2d, inputs: tuple[Tensor]) -> None:
    assert conv.bias is not None
    weight = conv.weight.detach()
    if weight.numel() < SMALL:
        patches = F.unfold(inputs[0], conv.kernel_size, stride=2).transpose(1, 2).flatten(0, 1)
        weight = _rounded_with_feedback(weight, patches)
        stand_ins[f"{name}.weight{FOR_INT8}"] = weight.numpy()
    shift = (conv.weight - _rounded(weight)).sum((2, 3)) @ inputs[0].mean((0, 2, 3))
    stand_ins[f"{name}.bias{FOR_INT8}"] = (conv.bias + shift).numpy()


def stand_ins(tower: nn.Module, pixels: Tensor) -> Weights:
    """Weights and biases that do better than the tower's own, once they are rounded."""
    found: Weights = {}
    _first, *convs = [(n, m) for n, m in tower.named_modules() if isinstance(m, nn.Conv2d)]
    hooks = [
        conv.register_forward_pre_hook(partial(_watch, found, name))
        for name, conv in convs
        if conv.groups == 1
    ]
    tower(pixels)
    for hook in hooks:
        hook.remove()
    return found
