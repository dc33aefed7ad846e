"""Reduces the photographs in photos.csv until they are sharp at pixel level."""

import argparse
import csv
from pathlib import Path

from PIL import Image

LONGEST_SIDE = 1600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="where the packages are unpacked")
    parser.add_argument("photos", type=Path, help="folder to write")
    args = parser.parse_args()
    args.photos.mkdir(parents=True, exist_ok=True)
    with Path(__file__).with_name("photos.csv").open(encoding="utf-8") as table:
        for number, row in enumerate(csv.DictReader(table)):
            photo = Image.open(args.root / "usr/share" / row["file"]).convert("RGB")
            # Halving hides the camera's softness and the source's JPEG blocks.
            side = min(max(photo.size) // 2, LONGEST_SIDE)
            photo.thumbnail((side, side), Image.Resampling.LANCZOS, reducing_gap=None)
            photo.save(args.photos / f"{number:02}.jpg", quality=97, subsampling=0)


if __name__ == "__main__":
    main()
