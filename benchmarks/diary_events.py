"""How well the diary's boundaries agree with a day that people divided into events.

A boundary is the first frame of an event, the day's first frame aside. One that we find is right
if it lies within five frames of a true one that no other has taken.
"""

import argparse
import csv
import sys
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from described import described

from lifelog.photos.capture_time import time_in_name
from lifelog.photos.finding import find_photos
from lifelog_search.diary.events import split_events

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.entries import make_entry

TOLERANCE = 5


def agreed(found, true):
    """In order, each true boundary takes the earliest free one in reach, which pairs the most."""
    free, count = list(found), 0
    for boundary in true:
        if near := [place for place in free if abs(place - boundary) <= TOLERANCE]:
            free.remove(near[0])
            count += 1
    return count


def report(name, found, true):
    right = agreed(found, true)
    precision, recall = right / max(len(found), 1), right / len(true)
    measure = 2 * right / (len(found) + len(true))
    print(f"| {name} | {len(found) + 1} | {precision:.2f} | {recall:.2f} | {measure:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a day's frames, with their times in their names")
    parser.add_argument("events", type=Path, help="a CSV with each event's first_photo")
    parser.add_argument("--cache", type=Path, help="a file that keeps the photos' descriptions")
    options = parser.parse_args()

    descriptions = described(options.photos, options.cache)
    names = sorted((path.name for path in find_photos([options.photos]).photos), key=time_in_name)
    blank = make_entry(0).entry
    entries = [
        replace(
            blank,
            capture_time=time_in_name(name).replace(tzinfo=UTC),
            description=descriptions.get(name),
        )
        for name in names
    ]
    with options.events.open(encoding="utf-8-sig", newline="") as file:
        true = sorted({names.index(row["first_photo"]) for row in csv.DictReader(file)} - {0})

    print(f"{len(names)} frames, {len(true) + 1} true events")
    print("| Method | Events | Precision | Recall | F-measure |\n|---|--:|--:|--:|--:|")
    report("Lifelog", [event.start for event in split_events(entries)[1:]], true)
    even = [(n + 1) * len(names) // (len(true) + 1) for n in range(len(true))]
    report("Equal lengths, given the true count", even, true)


if __name__ == "__main__":
    main()
