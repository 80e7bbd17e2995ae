"""Recall and precision of keep rules, with each COCO class name as a rule.

A photo is wanted when it holds the class and one of its reference captions mentions it by name.
The others are all the rest, including those in which the thing is there but goes unmentioned.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from described import described

from lifelog_cli.wiring import Wiring
from lifelog_search.query.words import stems
from lifelog_search.retention.ledger import Rule
from lifelog_search.retention.matching import Matcher, prompt

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.entries import make_entry


def references(path):
    """For each photo, the set of stems in each of its captions."""
    coco = json.loads(path.read_text())
    names = {image["id"]: Path(image["file_name"]).name for image in coco["images"]}
    captions = defaultdict(list)
    for annotation in coco["annotations"]:
        captions[names[annotation["image_id"]]].append(set(stems(annotation["caption"])))
    return captions


async def embedded(texts):
    rules = [Rule.of(text, datetime.now(UTC)) for text in texts]
    async with Wiring(log_level="error") as wiring:
        encoder = await wiring.encoder(text=True)
        vectors = [(await encoder.embed([prompt(rule)]))[0] for rule in rules]
    return {rule: vector.values for rule, vector in zip(rules, vectors, strict=True)}


def tally(descriptions, objects, captions, vectors):
    """Counts of each rule's photos, by (wanted, holds the thing, kept)."""
    blank = make_entry(0)
    entries = {
        name: replace(blank, entry=replace(blank.entry, description=description))
        for name, description in descriptions.items()
    }
    counts = defaultdict(Counter)
    for rule, vector in vectors.items():
        matcher, words = Matcher([rule], {rule.id: vector}), set(stems(rule.text))
        for name, stored in entries.items():
            present = rule.text in objects.get(name, ())
            wanted = present and any(words <= caption for caption in captions[name])
            counts[rule.text][wanted, present, matcher.match(stored) is not None] += 1
    return counts


def figures(counts):
    total = sum(counts.values(), Counter())

    def share(of, among):
        cases = {case: count for case, count in total.items() if among(*case)}
        return sum(count for case, count in cases.items() if of(*case)) / sum(cases.values())

    def kept(wanted, present, kept):
        return kept

    recalls = [
        each[True, True, True] / wanted
        for each in counts.values()
        if (wanted := each[True, True, True] + each[True, True, False]) >= 3
    ]
    return {
        "Recall where a caption mentions the thing": share(kept, lambda w, p, k: w),
        f"The same, as a mean over {len(recalls)} classes": sum(recalls) / len(recalls),
        "Recall wherever the thing is labelled": share(kept, lambda w, p, k: p),
        "Share of the other photos kept": share(kept, lambda w, p, k: not w),
        "Precision (the thing is labelled)": share(lambda w, p, k: p, kept),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="holds val/, captions_val.json and objects.json")
    parser.add_argument("--split", default="val")
    parser.add_argument("--cache", type=Path, help="a file that keeps the photos' descriptions")
    options = parser.parse_args()

    descriptions = described(options.coco / options.split, options.cache)
    objects = json.loads((options.coco / "objects.json").read_text())
    captions = references(options.coco / f"captions_{options.split}.json")
    vectors = asyncio.run(embedded(sorted({name for held in objects.values() for name in held})))
    print(f"{len(vectors)} rules on {len(descriptions)} photos")
    for name, value in figures(tally(descriptions, objects, captions, vectors)).items():
        print(f"| {name} | {value:.3f} |")


if __name__ == "__main__":
    main()
