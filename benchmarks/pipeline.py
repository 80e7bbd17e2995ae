"""Photos a second through the whole pipeline, beside its limit, a peer, the paper's way and a VLM.

Every row gets the same distinct JPEGs and the same cores, which the senders share too. The two
slowest rows get only the first of them, and run once. The others take turns for several rounds,
since a shared machine's speed drifts, and each is given by its median round.
The row for five processes needs `mosquitto` on PATH.
"""

import argparse
import asyncio
import json
import platform
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import numpy as np
import peer
import psutil
import vlm
from frames import frames

from lifelog.client import Client, Filter
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog.photos.decoding import decode
from lifelog.runtimes.cpu import cores
from lifelog_encoder.encoder import ResNetEncoder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.deployments import five_processes, one_process
from support.processes import LIFELOG, environment

WEARERS = 16  # each with the usual window of four photos
WARM_UP = 32
PAPER_PHOTOS, VLM_PHOTOS, SCORED_PHOTOS = 100, 8, 100
SETTINGS = ModelSettings()
CORES = cores(SETTINGS)


@dataclass
class Result:
    rate: float
    cpu_ms: float  # for each photo
    peak_mb: float | None = None
    note: str = ""


@dataclass
class Photos:
    warm_up: list[bytes]
    timed: list[bytes]
    lone: list[bytes]


def in_threads(work, items, threads):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, items[: 2 * threads]))
        start, cpu = time.perf_counter(), time.process_time()
        list(pool.map(work, items))
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    return Result(len(items) / seconds, 1000 * cpu / len(items))


def bare_encoder(photos, _scratch):
    encoder = ResNetEncoder.load(SETTINGS, text=False)
    try:
        return in_threads(
            encoder.image_tower(1), [decode(each)[None] for each in photos.timed], CORES
        )
    finally:
        encoder.close()


def immich(photos, _scratch):
    model = peer.vit_b_32()
    results = [
        in_threads(peer.embedder(model, inside), photos.timed, threads=CORES // inside)
        for inside in {1, CORES}
    ]
    best = max(results, key=lambda result: result.rate)
    best.note = "the faster of one photo a core, and all cores on one photo"
    return best


def as_the_paper(photos, _scratch):
    import torch
    from paper import EagerPipeline

    torch.set_num_threads(CORES)
    eager = EagerPipeline(Bundle(SETTINGS.bundle))
    return in_threads(lambda jpeg: eager.caption(decode(jpeg)), photos.timed[:PAPER_PHOTOS], 1)


def small_vlm(photos, scratch):
    paths = on_a_card(photos.warm_up[:1] + photos.timed[:VLM_PHOTOS], scratch)
    _, *timed = vlm.run(paths, SETTINGS.cache_dir, CORES)
    seconds, cpu = (np.mean([one[key] for one in timed]) for key in ("seconds", "cpu_seconds"))
    return Result(1 / seconds, 1000 * cpu)


def on_a_card(jpegs, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.jpg" for number in range(len(jpegs))]
    for path, jpeg in zip(paths, jpegs, strict=True):
        path.write_bytes(jpeg)
    return paths


def peak_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024 if "VmHWM:" in status else 0


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def over_mqtt(deployment, photos):
    async def send(number, jpeg):
        receipt = await fleet[number % WEARERS].send(f"{number}.jpg", jpeg)
        if receipt.status != "stored" or receipt.duplicate or not receipt.caption:
            sys.exit(f"a photo skipped the pipeline: {receipt}")
        return receipt

    async def lone_ms(number, jpeg):
        """Until its receipt, and until a search for its caption has returned it."""
        recent = Filter(datetime.now(UTC) - timedelta(seconds=1))
        start = time.perf_counter()
        receipt = await send(number, jpeg)
        stored = time.perf_counter()
        hits = logs[number % WEARERS].search(receipt.caption, recent, literal=True).hits
        if not any(hit.entry.name == f"{number}.jpg" for hit in hits):
            sys.exit("a photo could not be found once it had its receipt")
        return 1000 * (stored - start), 1000 * (time.perf_counter() - start)

    async def seconds_for(jpegs):
        start = time.perf_counter()
        async with asyncio.timeout(60 + len(jpegs)):  # glasses would resend for ever
            await asyncio.gather(*(send(*numbered) for numbered in enumerate(jpegs)))
        return time.perf_counter() - start

    servers = psutil.Process().children()  # the broker too
    async with AsyncExitStack() as stack:
        fleet = [
            await stack.enter_async_context(deployment.glasses(f"wearer-{number}"))
            for number in range(WEARERS)
        ]
        logs = [
            Client(stack.enter_context(deployment.channel("search", f"wearer-{number}")))
            for number in range(WEARERS)
        ]
        await seconds_for(photos.warm_up)
        cpu = cpu_seconds(servers)
        seconds = await seconds_for(photos.timed)
        cpu = cpu_seconds(servers) - cpu
        lone = [await lone_ms(*numbered) for numbered in enumerate(photos.lone, len(photos.timed))]
    stored, found = np.percentile(lone, [50, 99], axis=0).T
    return Result(
        len(photos.timed) / seconds,
        1000 * cpu / len(photos.timed),
        sum(peak_mb(server.pid) for server in servers),
        "a lone photo: receipt in {:.0f} ms (p99 {:.0f}), found in {:.0f} ms (p99 {:.0f})".format(
            *stored, *found
        ),
    )


def deployed(start):
    def measure(photos, scratch):
        with start(scratch) as deployment:
            return asyncio.run(over_mqtt(deployment, photos))

    return measure


def command(name):
    def run(jpegs, folder):
        on_a_card(jpegs, folder / "card")
        start, cpu, peak = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4]), 0
        process = subprocess.Popen(
            [LIFELOG, name, folder / "card"],
            env=environment(LIFELOG_DATA_DIR=folder / "data"),
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None:
            peak = max(peak, peak_mb(process.pid))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"`lifelog {name}` failed")
        return time.perf_counter() - start, sum(psutil.Process().cpu_times()[2:4]) - cpu, peak

    def measure(photos, scratch):
        start_up, start_up_cpu, _ = run(photos.warm_up[:1], scratch / "one")
        seconds, cpu, peak = run(photos.warm_up[:1] + photos.timed, scratch / "all")
        count = len(photos.timed)
        note = f"less {start_up:.1f} s, the time of a run on one photo"
        return Result(count / (seconds - start_up), 1000 * (cpu - start_up_cpu) / count, peak, note)

    return measure


QUICK_ROWS = {
    "limit": bare_encoder,
    "peer": immich,
    "up": deployed(one_process),
    "five": deployed(five_processes),
    "caption": command("caption"),
    "import": command("import"),
}
SLOW_ROWS = {
    "vlm": small_vlm,
    "paper": as_the_paper,  # last, so that torch's threads are in no other row's way
}
ROWS = QUICK_ROWS | SLOW_ROWS
YARDSTICKS = "peer", "limit", "paper"


def medians(turns, photos):
    rounds = {name: [] for name in turns}
    for name in turns:
        with tempfile.TemporaryDirectory() as scratch:
            rounds[name].append(result := ROWS[name](photos, Path(scratch)))
        print(f"{name}: {result.rate:.1f} photos/s", file=sys.stderr)
    return {
        name: sorted(results, key=lambda result: result.rate)[(len(results) - 1) // 2]
        for name, results in rounds.items()
    }


def cider(coco):
    """Ours and the VLM's, on the first validation photos by name."""
    from lifelog_training import datasets, scoring

    examples = datasets.gather([coco / "captions_val.json"], [coco / "val"])
    photos = sorted((one for one in examples if one.path), key=lambda one: one.name)[:SCORED_PHOTOS]
    paths = [photo.path for photo in photos]
    lines = subprocess.check_output([LIFELOG, "caption", "--json", *paths], env=environment())
    ours = {Path(one["file"]): one["caption"] or "" for one in map(json.loads, lines.splitlines())}
    captions = {
        "ours": [ours[path] for path in paths],
        "the VLM": vlm.captions(paths, SETTINGS.cache_dir, CORES),
    }
    references = {photo.name: photo.captions for photo in photos}
    scores = (
        f"{who} {scoring.cider(dict(zip(references, said, strict=True)), references):.3f}"
        for who, said in captions.items()
    )
    return f"CIDEr on {len(photos)} photos: {', '.join(scores)}"


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if "model name" in line), "")
    versions = ", ".join(
        f"{name} {version(name)}" for name in ("openvino", "onnxruntime", "torch", "pillow")
    )
    return f"{CORES} cores of {model or platform.machine()}; {versions}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=400, help="timed in each row")
    parser.add_argument("--lone", type=int, default=200, help="sent one at a time, for latency")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip", action="append", default=[], choices=ROWS)
    parser.add_argument("--coco", type=Path, help="holds val/ and captions_val.json, for CIDEr")
    arguments = parser.parse_args()

    jpegs = list(frames(WARM_UP + arguments.photos + arguments.lone))
    photos = Photos(jpegs[:WARM_UP], jpegs[WARM_UP : -arguments.lone], jpegs[-arguments.lone :])
    print(hardware())
    print(f"{len(photos.timed)} JPEGs of {np.mean([*map(len, jpegs)]) / 1000:.0f} KB on average\n")
    turns = [*QUICK_ROWS] * arguments.rounds + [*SLOW_ROWS]
    results = medians([name for name in turns if name not in arguments.skip], photos)

    bases = [base for base in YARDSTICKS if base in results]
    print(f"| | photos/s |{''.join(f' x {base} |' for base in bases)} CPU ms a photo | peak MB | |")
    print(f"|---|{'--:|' * (3 + len(bases))}---|")
    for name, result in results.items():
        ratios = (f"{result.rate / results[base].rate:.2f}" for base in bases)
        peak = f"{result.peak_mb:.0f}" if result.peak_mb else ""
        cells = name, f"{result.rate:.1f}", *ratios, f"{result.cpu_ms:.1f}", peak, result.note
        print(f"| {' | '.join(cells)} |")
    if arguments.coco:
        print(f"\n{cider(arguments.coco)}")


if __name__ == "__main__":
    main()
