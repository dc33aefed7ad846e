"""Trains one built-in model for a given time, on a GPU if there is one."""

import argparse
import copy
import math
import time
from collections.abc import Callable
from pathlib import Path

import samples
import torch
from network import SIZES, Compact, to_unit
from torch import Tensor

PEAK_RATE = 1.5e-3
WARM_UP_STEPS = 200
AVERAGE_WEIGHT = 0.01
STEPS_PER_CHECK = 10


class Trainer:
    """A step touches only tensors on the device, so a CUDA graph can replay it."""

    def __init__(self, scale: int, small: Tensor, large: Tensor, batch: int) -> None:
        self.small, self.large, self.batch = small, large, batch
        self.device = small.device
        self.on_gpu = self.device.type == "cuda"
        self.network = Compact(scale).to(self.device)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.rate = torch.tensor(1e-6, device=self.device)
        self.loss = torch.zeros((), device=self.device)
        self.optimizer = torch.optim.Adam(
            self.network.parameters(),
            lr=self.rate,
            betas=(0.9, 0.99),
            capturable=self.on_gpu,
            foreach=self.on_gpu,
        )

    def draw(self) -> tuple[Tensor, Tensor]:
        chosen = torch.randint(len(self.small), (self.batch,), device=self.device)
        small = self.small.index_select(0, chosen)
        large = self.large.index_select(0, chosen)
        for axis in (1, 2):
            flip = torch.rand((self.batch, 1, 1, 1), device=self.device) < 0.5
            small = torch.where(flip, small.flip(axis), small)
            large = torch.where(flip, large.flip(axis), large)
        return to_unit(small), to_unit(large)

    def step(self) -> None:
        small, large = self.draw()
        self.optimizer.zero_grad(set_to_none=True)
        with torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.on_gpu, cache_enabled=False
        ):
            result = self.network(small)
        # Each patch's RMS error: close to PSNR, yet not ruled by the busiest patches.
        loss = ((result - large).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.1)
        self.optimizer.step()
        with torch.no_grad():
            self.loss.lerp_(loss, AVERAGE_WEIGHT)
            pairs = zip(
                self.average.parameters(), self.network.parameters(), strict=True
            )
            for average, current in pairs:
                average.lerp_(current, AVERAGE_WEIGHT)


def capture(step: Callable[[], None]) -> Callable[[], None]:
    """Records a step as a CUDA graph: launching its kernels takes longer than they run."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def run(trainer: Trainer, step: Callable[[], None], seconds: float) -> None:
    start, steps, reported = time.monotonic(), 0, 0
    while (progress := (time.monotonic() - start) / seconds) < 1:
        warmth = min((steps + STEPS_PER_CHECK) / WARM_UP_STEPS, 1)
        trainer.rate.fill_(PEAK_RATE * warmth * min(1.5 * (1 - progress), 1))
        for _ in range(STEPS_PER_CHECK):
            step()
        steps += STEPS_PER_CHECK
        loss = trainer.loss.item()  # also keeps the clock in step with the GPU
        if not math.isfinite(loss):
            raise SystemExit(f"training diverged at step {steps}; lower PEAK_RATE")
        if int(progress * 10) > reported:
            reported = int(progress * 10)
            print(f"{progress:.0%} step {steps} loss {loss:.5f}", flush=True)
    print(f"{steps} steps in {seconds:g} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, choices=SIZES, required=True)
    parser.add_argument("--seconds", type=float, default=120, help="time for steps")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--variants", type=int, default=24, help="of each picture")
    parser.add_argument("--eager", action="store_true", help="use no CUDA graph")
    parser.add_argument("photos", type=Path, help="folder written by prepare.py")
    parser.add_argument("model", type=Path, help="safetensors file to write")
    args = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1 if torch.cuda.is_available() else torch.get_num_threads())
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    small, large = samples.load(args.photos, args.scale, args.variants, device)
    print(f"{len(small)} patches on {device}", flush=True)
    trainer = Trainer(args.scale, small, large, args.batch)
    graphed = trainer.on_gpu and not args.eager
    run(trainer, capture(trainer.step) if graphed else trainer.step, args.seconds)
    trainer.average.save(args.model)


if __name__ == "__main__":
    main()
