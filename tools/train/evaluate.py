"""Prints a model's PSNR on pictures reduced with bicubic filtering."""

import argparse
from pathlib import Path

import torch
from network import SIZES, Compact, to_unit
from PIL import Image
from safetensors.torch import load_file
from samples import to_tensor
from torch import Tensor


def psnr(result: Tensor, truth: Tensor) -> float:
    """Over all RGB samples, borders included."""
    error = (result.double() - truth.double()).square().mean()
    return float(10 * torch.log10(255**2 / error))


@torch.no_grad()
def compare(network: Compact, path: Path) -> str:
    scale = network.scale
    sharp = Image.open(path).convert("RGB")
    width, height = sharp.width // scale, sharp.height // scale
    sharp = sharp.crop((0, 0, width * scale, height * scale))
    small = sharp.resize((width, height), Image.Resampling.BICUBIC)
    lanczos = to_tensor(small.resize(sharp.size, Image.Resampling.LANCZOS))
    result = network(to_unit(to_tensor(small)[None]))[0].permute(1, 2, 0)
    ours = psnr((result.clamp(0, 1) * 255).round(), to_tensor(sharp))
    plain = psnr(lanczos, to_tensor(sharp))
    return f"{scale}x {path.stem}: {ours:.2f} dB, Lanczos {plain:.2f} dB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, choices=SIZES, required=True)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    args = parser.parse_args()
    network = Compact(args.scale)
    network.load_state_dict(load_file(args.model))
    for path in args.pictures:
        print(compare(network, path))


if __name__ == "__main__":
    main()
