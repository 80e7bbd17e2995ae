"""JPEG bytes to captions on one GPU, beside the paper's way of running the same models.

It needs only torch, torchvision and timm, and runs from a checkout that was never installed.
"""

import argparse
import io
import multiprocessing
import os
import sys
import time
import types
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / folder) for folder in ("core", "services/tagger", "services/decoder")]
if not find_spec("pillow_heif"):  # no JPEG needs it
    sys.modules["pillow_heif"] = types.SimpleNamespace(register_heif_opener=lambda: None)
if not find_spec("pic_scale"):  # it is a quicker form of Pillow's resize
    sys.modules["pic_scale"] = types.SimpleNamespace(
        resize=Image.Image.resize, Resampling=Image.Resampling
    )
# Each process has cores enough only for its own decoding.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

# ruff: noqa: E402
import torch
from paper import EagerPipeline

from lifelog.domain import Features, Vector
from lifelog.models import backbone, trained
from lifelog.models.bundle import Bundle
from lifelog.photos.decoding import decode
from lifelog.photos.unusable import why_unusable
from lifelog.runtimes import cuda_networks
from lifelog.runtimes.cuda import Gpu
from lifelog_decoder.cuda.searches import Searches
from lifelog_decoder.writer import Writer
from lifelog_tagger.concepts import Concepts
from lifelog_tagger.picker import Picker

DECODERS = 4  # threads in each process
# A GPU node may have hundreds of cores, and each process takes its own share of the card's memory.
PROCESSES = min(max(1, os.cpu_count() // 3), 8)


def look_at(jpeg):
    pixels = decode(jpeg)
    why_unusable(pixels)  # ingest pays for this too
    return pixels


class Pipeline:
    """The services' own batch functions, called in turn."""

    def __init__(self, options):
        bundle = Bundle(options.bundle)
        gpu = Gpu(options.device, half=options.device == "cuda", sizes=[options.batch])
        concepts = Concepts(bundle)
        self._encode = cuda_networks.image_tower(gpu, bundle)
        self._score = cuda_networks.concept_scorer(gpu, concepts.weights)
        self._pick, self._writer = Picker(concepts), Writer(bundle)
        self._search = Searches(gpu, trained.captioner(bundle), self._writer)
        self.seconds = Counter()

    def captions(self, jpegs, batch, batches):
        """Each batch decodes while the one before it is on the device."""

        def decoding(number):
            places = range(number * batch, (number + 1) * batch if number < batches else 0)
            return threads.map(look_at, [jpegs[place % len(jpegs)] for place in places])

        with ThreadPoolExecutor(DECODERS) as threads:
            coming = decoding(0)
            for number in range(batches):
                due, coming = coming, decoding(number + 1)
                yield from self._caption(self._timed("waiting for JPEGs", list, due))

    def _caption(self, photos):
        encoded = self._timed("encoder", self._encode, [[pixels] for pixels in photos])
        scored = self._timed("scorer", self._score, [row[1:3] for row in encoded])
        tags = self._timed("picking tags", list, (self._pick(*row).tags for row in scored))
        features = [Features(*row[:2], Vector(backbone.SPACE, row[2])) for row in encoded]
        found = self._timed("decoder", self._search, list(zip(features, tags, strict=True)))
        return [
            self._writer.caption(*search, own)[0].text
            for search, own in zip(found, tags, strict=True)
        ]

    def _timed(self, name, work, items):
        start = time.perf_counter()
        result = work(items)
        self.seconds[name] += time.perf_counter() - start
        return result


def read_jpegs(folder):
    return [path.read_bytes() for path in sorted(folder.glob("*.[jJ][pP]*[gG]"))]


def work(options, together, results):
    try:
        jpegs, pipeline = read_jpegs(options.photos), Pipeline(options)
        first = list(pipeline.captions(jpegs, options.batch, 1))
        pipeline.seconds.clear()
        together.wait()
        start = time.time()
        done = sum(1 for _ in pipeline.captions(jpegs, options.batch, options.batches))
        results.put((start, time.time(), done, pipeline.seconds, first))
    except BaseException:
        results.put(None)
        raise


def in_processes(options):
    spawn = multiprocessing.get_context("spawn")
    together, results = spawn.Barrier(options.processes), spawn.Queue()
    for _ in range(options.processes):
        spawn.Process(target=work, args=(options, together, results), daemon=True).start()
    return [results.get() or sys.exit("a process failed") for _ in range(options.processes)]


def paper(options, jpegs):
    pipeline = EagerPipeline(Bundle(options.bundle), options.device)
    pipeline.caption(look_at(jpegs[0]))
    start = time.perf_counter()
    captions = [pipeline.caption(look_at(jpeg)) for jpeg in jpegs]
    return len(jpegs) / (time.perf_counter() - start), captions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs, used over and over")
    parser.add_argument("--bundle", type=Path, default=ROOT / "core/lifelog/models/shipped")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--batches", type=int, default=100, help="timed, in each process")
    parser.add_argument("--processes", type=int, default=PROCESSES)
    options = parser.parse_args()
    if not (jpegs := read_jpegs(options.photos)):
        parser.error(f"{options.photos} holds no JPEG")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device")

    starts, ends, done, seconds, firsts = zip(*in_processes(options), strict=True)
    ours = sum(done) / (max(ends) - min(starts))
    baseline, expected = paper(options, jpegs[: options.batch])

    device = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    width, height = Image.open(io.BytesIO(jpegs[0])).size
    print(f"{device}, {os.cpu_count()} cores, torch {torch.__version__}")
    print(f"{len(jpegs)} JPEGs, {width}x{height}, {sum(map(len, jpegs)) // len(jpegs):,} bytes")
    print(f"ours   {ours:8.1f} photos/s, {options.processes} x batch {options.batch}")
    print(f"paper  {baseline:8.1f} photos/s, so ours is {ours / baseline:.1f}x")
    same = sum(one == other for one, other in zip(firsts[0], expected, strict=False))
    print(f"{same} of {len(expected)} captions are the same")
    for name, spent in sum(seconds, Counter()).items():
        print(f"{1000 * spent / sum(done):8.3f} ms a photo in one process: {name}")


if __name__ == "__main__":
    main()
