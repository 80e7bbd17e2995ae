"""CLIP ResNet-50's two towers, for inference only."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelog.models.backbone import HEADS, Weights

Network = TypeVar("Network", bound=nn.Module)


def loaded(network: Network, weights: Weights) -> Network:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return network.eval().requires_grad_(False)


class TextBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.ln_1 = nn.LayerNorm(width)
        self.in_proj = nn.Linear(width, 3 * width)
        self.out_proj = nn.Linear(width, width)
        self.ln_2 = nn.LayerNorm(width)
        self.c_fc = nn.Linear(width, 4 * width)
        self.c_proj = nn.Linear(4 * width, width)

    def forward(self, x: Tensor, sees: Tensor) -> Tensor:
        split = self.in_proj(self.ln_1(x)).unflatten(-1, (3, self.heads, -1))
        query, key, value = split.permute(1, 2, 0, 3)[:, None].unbind()
        mixed = F.scaled_dot_product_attention(query, key, value, sees)[0]
        x = x + self.out_proj(mixed.transpose(0, 1).flatten(1))
        wide = self.c_fc(self.ln_2(x))
        x = x + self.c_proj(wide * torch.sigmoid(1.702 * wide))
        return x


class TextTower(nn.Module):
    """A `tokens.TokenTree` to one unit vector for each of its texts."""

    def __init__(self, width: int = 512) -> None:
        super().__init__()
        self.token_embedding = nn.Embedding(49408, width)
        self.positional_embedding = nn.Parameter(torch.empty(77, width))
        self.blocks = nn.ModuleList(TextBlock(width, heads=8) for _ in range(12))
        self.ln_final = nn.LayerNorm(width)
        self.projection = nn.Linear(width, 1024, bias=False)

    def forward(self, tokens: Tensor, positions: Tensor, sees: Tensor, ends: Tensor) -> Tensor:
        x = self.token_embedding(tokens) + self.positional_embedding[positions]
        for block in self.blocks:
            x = block(x, sees)
        return F.normalize(self.projection(self.ln_final(x[ends])))
