"""Turns pictures into pairs of a degraded patch and its sharp original."""

import io
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

PATCH = 48  # side of a degraded patch
DRAWINGS = 6
COMPRESSED_SHARE = 0.25
FILTER_WEIGHTS = {
    Image.Resampling.BICUBIC: 5,
    Image.Resampling.LANCZOS: 2,
    Image.Resampling.BOX: 2,
    Image.Resampling.BILINEAR: 1,
    Image.Resampling.HAMMING: 1,
}


def to_tensor(picture: Image.Image) -> Tensor:
    """Returns bytes indexed [row, column, channel]."""
    return torch.from_numpy(np.array(picture))


def drawing(seed: int) -> Image.Image:
    """Overlapping shapes: the clean edges of buildings, text and cartoons,
    which nature photographs lack."""
    rng = random.Random(seed)
    side = 2048
    canvas = Image.new("RGB", (side, side), "grey")
    pen = ImageDraw.Draw(canvas)
    for _ in range(2500):
        x, y = rng.randrange(side), rng.randrange(side)
        radius = min(14 * rng.paretovariate(1.2), 300)
        grey = rng.randrange(256)
        colour = tuple(min(max(grey + rng.randint(-50, 50), 0), 255) for _ in "rgb")
        shape = rng.randrange(4)
        if shape == 0:
            pen.ellipse((x, y, x + 2 * radius, y + rng.uniform(1, 3) * radius), colour)
        elif shape == 1:
            turn = rng.choice((0, rng.uniform(0, 90)))
            pen.regular_polygon((x, y, radius), rng.randint(3, 5), turn, colour)
        elif shape == 2:
            end = (x + rng.gauss(0, 5 * radius), y + rng.gauss(0, 5 * radius))
            pen.line(((x, y), end), colour, rng.randint(2, 12))
        else:
            pen.circle((x, y), 2 * radius, outline=colour, width=rng.randint(2, 10))
    return canvas.resize((side // 2, side // 2), Image.Resampling.BICUBIC)


def degrade(sharp: Image.Image, scale: int, rng: random.Random) -> Image.Image:
    (resample,) = rng.choices(list(FILTER_WEIGHTS), list(FILTER_WEIGHTS.values()))
    small = sharp.resize((sharp.width // scale, sharp.height // scale), resample)
    if rng.random() >= COMPRESSED_SHARE:
        return small
    packed = io.BytesIO()
    codec = rng.choice(("JPEG", "WEBP"))  # WebP is a video codec's key frame
    small.save(packed, codec, quality=rng.randint(70, 95))
    return Image.open(packed).convert("RGB")


def cut(picture: Image.Image, side: int) -> Tensor:
    squares = to_tensor(picture).unfold(0, side, side).unfold(1, side, side)
    return squares.permute(0, 1, 3, 4, 2).flatten(0, 1)


def variant(picture: Image.Image, scale: int, seed: int) -> tuple[Tensor, Tensor]:
    """Cuts one random size, orientation and degradation of a picture into patches."""
    rng = random.Random(seed)
    side = PATCH * scale
    zoom = rng.choice((1, rng.uniform(0.5, 1)))
    size = (max(int(picture.width * zoom), side), max(int(picture.height * zoom), side))
    sharp = picture.resize(size, Image.Resampling.LANCZOS)
    sharp = sharp.transpose(rng.choice(list(Image.Transpose)))
    if rng.random() < 0.5:
        sharp = Image.merge("RGB", rng.sample(sharp.split(), 3))
    spare_x, spare_y = sharp.width % side, sharp.height % side
    x, y = rng.randint(0, spare_x), rng.randint(0, spare_y)
    sharp = sharp.crop((x, y, x + sharp.width - spare_x, y + sharp.height - spare_y))

    small, large = cut(degrade(sharp, scale, rng), PATCH), cut(sharp, side)
    # Sky and blur teach little, so most flat patches are dropped.
    detail = small.float().diff(dim=1).abs().mean((1, 2, 3))
    keep = detail > torch.tensor([rng.uniform(-0.3, 3) for _ in detail])
    return small[keep], large[keep]


def load(
    photos: Path, scale: int, variants: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Returns degraded and sharp bytes, indexed [patch, row, column, channel]."""
    pictures = [Image.open(p).convert("RGB") for p in sorted(photos.glob("*.jpg"))]
    if not pictures:
        raise SystemExit(f"{photos} holds no photographs; run prepare.py first")
    pictures += map(drawing, range(DRAWINGS))
    count = len(pictures) * variants
    with ThreadPoolExecutor(8) as pool:  # Pillow works outside the interpreter's lock
        pairs = pool.map(variant, pictures * variants, [scale] * count, range(count))
        moved = [(small.to(device), large.to(device)) for small, large in pairs]
    return torch.cat([pair[0] for pair in moved]), torch.cat(
        [pair[1] for pair in moved]
    )
