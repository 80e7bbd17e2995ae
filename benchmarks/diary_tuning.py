"""Chooses the diary's limit and cap on simulated days, which owe nothing to the test day."""

import argparse
from dataclasses import replace
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
from described import described
from diary_events import agreed, make_entry

from lifelog.domain import Vector
from lifelog_search.diary.events import Tuning, split_events

# Model-labelled, by place among the `highlights` in time order.
SCENES = {
    "street": [0, 1, 16, 17, 18, 83, 84, 85],
    "lobby": [2, 3, 4, 5, 33, 34, 35, 36, 47],
    "picnic": [7, 8, 19, 20, 21],
    "bar": [*range(10, 15)],
    "park": [6, *range(22, 32)],
    "kitchen": [*range(37, 41), 46, *range(48, 54)],
    "washroom": [*range(41, 46)],
    "office": [*range(54, 58)],
    "dinner": [*range(58, 83)],
    "garden": [*range(86, 108)],
}
COVERED_LENS = range(8, 21)  # of the `glasses`, which are otherwise all of one hall


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class Simulator:
    """A frame is its scene's mean plus noise of the shape, size and memory of the real scenes'."""

    def __init__(self, scenes):
        self.scenes, self.chance = scenes, np.random.default_rng(0)
        self.photos = np.concatenate(scenes[:-1])
        self.centre = np.mean([scene.mean(0) for scene in scenes], 0)
        self.noise = np.concatenate([(s - s.mean(0)) / np.sqrt(spread(s)) for s in scenes])

    def place(self, scene):
        # The mean of a few photos lies further out than the scene's true mean.
        away = scene.mean(0) - self.centre
        return away * np.sqrt(max(1 - spread(scene) / len(scene) / (away @ away), 0.1))

    def event(self, place, scene, length):
        chance, steps = self.chance, (np.diff(scene, axis=0) ** 2).sum(1)
        size = spread(scene) * chance.uniform(0.6, 1.1)
        memory = np.clip(1 - steps.mean() / 2 / spread(scene) + chance.uniform(-0.1, 0.15), 0, 0.7)
        quick = self._noise(length)
        for n in range(1, length):
            quick[n] = memory * quick[n - 1] + np.sqrt(1 - memory**2) * quick[n]
        postures = self._noise(length // 20 + 2)
        slow = postures[np.cumsum(chance.random(length) < 1 / 40).clip(0, len(postures) - 1)]
        frames = self.centre + place + np.sqrt(0.9 * size) * quick + np.sqrt(0.1 * size) * slow
        glances = chance.random(length) < 0.04
        frames[glances] = self.photos[chance.integers(len(self.photos), size=glances.sum())]
        return unit(frames)

    def day(self):
        """Its frames and its boundaries. Half of its places resemble the one before."""
        chance, events, number, place = self.chance, [], 0, 0
        for _ in range(14):
            number = (number + chance.integers(1, len(self.scenes))) % len(self.scenes)
            scene, way = self.scenes[number], min(1, chance.uniform(0.6, 1.4))
            place = place + way * (self.place(scene) - place)
            events.append(
                self.event(place, scene, int(np.clip(chance.lognormal(3.2, 0.8), 6, 200)))
            )
        return entries(np.concatenate(events)), np.cumsum([len(event) for event in events[:-1]])

    def _noise(self, count):
        return unit(self.chance.standard_normal((count, len(self.noise))) @ self.noise)


def spread(scene):
    return scene.var(0, ddof=1).sum()


def entries(frames):
    first = make_entry(0).entry
    return [
        replace(
            first,
            capture_time=first.capture_time + timedelta(minutes=number),
            description=replace(first.description, vector=Vector("simulated", values)),
        )
        for number, values in enumerate(frames.astype(np.float32))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wearable", type=Path, help="holds `highlights` and `glasses`")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the photos' descriptions")
    options = parser.parse_args()

    highlights, glasses = (
        described(options.wearable / name, options.cache and options.cache / f"{name}.pkl")
        for name in ("highlights", "glasses")
    )
    by_time = sorted(highlights, key=lambda name: name.split("_", 2)[2])
    hall = [glasses.get(f"img_{n}.jpeg") for n in range(1, 58) if n not in COVERED_LENS]
    groups = [*([highlights[by_time[n]] for n in scene] for scene in SCENES.values()), hall]
    scenes = [np.array([seen.vector.values for seen in group if seen]) for group in groups]

    simulator = Simulator(scenes)
    days = [simulator.day() for _ in range(10)]
    seated = [simulator.event(simulator.place(scene), scene, 480) for scene in scenes[-4:]]
    one_place = [entries(frames) for frames in (*seated, *scenes[-3:])]
    print("| Cap | Limit | F-measure | Most events in one place |\n|--:|--:|--:|--:|")
    for cap, limit in product((15, 25), (1.1, 1.3, 1.5, 1.7, 2.0)):
        tuning, right, total = Tuning(limit, cap), 0, 0
        for day, true in days:
            found = [event.start for event in split_events(day, tuning)[1:]]
            right, total = right + agreed(found, true), total + len(found) + len(true)
        most = max(len(split_events(run, tuning)) for run in one_place)
        print(f"| {cap} | {limit} | {2 * right / total:.2f} | {most} |")


if __name__ == "__main__":
    main()
