"""Photos a second through the whole pipeline, beside the bare encoder and Immich's default work.

Every row gets the same distinct JPEGs and the same cores, which the senders share too.
The row for five processes needs `mosquitto` on PATH.
"""

import argparse
import asyncio
import platform
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import peer
import psutil
from frames import frames

from lifelog.models.settings import ModelSettings
from lifelog.photos.decoding import decode
from lifelog.runtimes.cpu import cores
from lifelog_encoder.encoder import ResNetEncoder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.deployments import five_processes, one_process
from support.processes import LIFELOG, environment

WEARERS = 16  # each with the usual window of four photos
WARM_UP = 32
CORES = cores(ModelSettings())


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
    encoder = ResNetEncoder.load(ModelSettings(), text=False)
    try:
        return in_threads(encoder.image_tower, [decode(each)[None] for each in photos.timed], CORES)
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
        await seconds_for(photos.warm_up)
        cpu = cpu_seconds(servers)
        seconds = await seconds_for(photos.timed)
        cpu = cpu_seconds(servers) - cpu
        lone_ms = [1000 * await seconds_for([jpeg]) for jpeg in photos.lone]
    median, p99 = np.percentile(lone_ms, [50, 99])
    return Result(
        len(photos.timed) / seconds,
        1000 * cpu / len(photos.timed),
        sum(peak_mb(server.pid) for server in servers),
        f"a lone photo takes {median:.0f} ms, or {p99:.0f} ms at p99",
    )


def deployed(start):
    def measure(photos, scratch):
        with start(scratch) as deployment:
            return asyncio.run(over_mqtt(deployment, photos))

    return measure


def command(name):
    def run(jpegs, folder):
        (folder / "card").mkdir(parents=True)
        for number, jpeg in enumerate(jpegs):
            (folder / "card" / f"{number}.jpg").write_bytes(jpeg)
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


ROWS = {
    "encoder": bare_encoder,
    "peer": immich,
    "up": deployed(one_process),
    "five": deployed(five_processes),
    "caption": command("caption"),
    "import": command("import"),
}


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if "model name" in line), "")
    versions = ", ".join(
        f"{name} {version(name)}" for name in ("openvino", "onnxruntime", "pillow")
    )
    return f"{CORES} cores of {model or platform.machine()}; {versions}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=1000, help="timed in each row")
    parser.add_argument("--lone", type=int, default=200, help="sent one at a time, for latency")
    parser.add_argument("--skip", action="append", default=[], choices=list(ROWS)[2:])
    arguments = parser.parse_args()

    jpegs = list(frames(WARM_UP + arguments.photos + arguments.lone))
    photos = Photos(jpegs[:WARM_UP], jpegs[WARM_UP : -arguments.lone], jpegs[-arguments.lone :])
    print(hardware())
    print(f"{len(photos.timed)} JPEGs of {np.mean([*map(len, jpegs)]) / 1000:.0f} KB on average\n")
    results = {}
    for name, measure in ROWS.items():
        if name not in arguments.skip:
            print(f"measuring {name}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as scratch:
                results[name] = measure(photos, Path(scratch))

    print("| | photos/s | x peer | x encoder | CPU ms a photo | peak MB | |")
    print("|---|---|---|---|---|---|---|")
    for name, result in results.items():
        ratios = (f"{result.rate / results[base].rate:.2f}" for base in ("peer", "encoder"))
        peak = f"{result.peak_mb:.0f}" if result.peak_mb else ""
        cells = name, f"{result.rate:.1f}", *ratios, f"{result.cpu_ms:.1f}", peak, result.note
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
