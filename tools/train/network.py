"""The Compact architecture, with the tensor names that upres and ComfyUI read."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

# Features and inner convolutions. A 2x model sees four times the pixels for
# the same output, so it is the narrower one.
SIZES = {2: (32, 10), 4: (48, 8)}


class Compact(nn.Module):
    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale
        features, depth = SIZES[scale]
        first = nn.Conv2d(3, features, 3, padding=1)
        inner = [nn.Conv2d(features, features, 3, padding=1) for _ in range(depth)]
        last = nn.Conv2d(features, 3 * scale**2, 3, padding=1)
        self.body = nn.Sequential()
        for conv in (first, *inner):
            self.body.extend([conv, nn.PReLU(features, init=0.5)])
        self.body.append(last)

        # Edge detectors, then near-identities, then nothing: a stack without
        # skips trains quickly from there.
        with torch.no_grad():
            first.weight.sub_(first.weight.mean((2, 3), keepdim=True)).mul_(3)
            for conv in inner:
                conv.weight.mul_(0.5)
                conv.weight[:, :, 1, 1] += torch.eye(features)
            last.weight.zero_()
            for name, parameter in self.named_parameters():
                if name.endswith("bias"):
                    parameter.zero_()

    def forward(self, picture: Tensor) -> Tensor:
        nearest = picture.repeat_interleave(self.scale**2, dim=1)
        return functional.pixel_shuffle(self.body(picture) + nearest, self.scale)

    def save(self, path: Path) -> None:
        state = self.state_dict()
        save_file({k: v.half().cpu().contiguous() for k, v in state.items()}, path)


def to_unit(pictures: Tensor) -> Tensor:
    """Turns bytes indexed [picture, row, column, channel] into a network's input."""
    return pictures.permute(0, 3, 1, 2).float() / 255
