"""The tagger on names that it was never taught, and its boxes on photos pasted at known places."""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from lifelog.models.bundle import Bundle
from lifelog_encoder.encoder import ResNetEncoder
from lifelog_tagger.settings import TaggerSettings
from lifelog_tagger.tagger import ConceptTagger
from lifelog_training import features, scoring
from lifelog_training.datasets import read_objects


def stranger_to(classes, settings, scratch):
    """A tagger that knows these classes only as a team's added names: no label has touched them."""
    original, copy = Bundle(settings.bundle), Bundle.create(scratch / "bundle")
    for stage in ("encoder", "tagger"):
        copy.adopt(original, stage)
    lines = original.lines("tagger/concepts.txt")
    hidden = (f"_{line}" if line.split(", ")[0] in classes else line for line in lines)
    copy.write_lines("tagger/concepts.txt", hidden)
    (scratch / "added.txt").write_text("\n".join(classes))
    return ConceptTagger(TaggerSettings(bundle=copy.folder, concepts_file=scratch / "added.txt"))


def mean_average_precision(tagger, seen, classes, there):
    columns = [tagger.names.index(name) for name in classes]
    return scoring.mean_average_precision(
        np.stack([tagger.scores(f)[columns] for f in seen]), there
    )


def box_results(tagger, encoder, paths, objects):
    """A photo of one class covers a quarter of a photo without it. Is the box centred there?"""
    chance = random.Random(0)
    for path in paths:
        if len(objects[path.name]) != 1:
            continue
        (name,) = objects[path.name]
        background = chance.choice([other for other in paths if name not in objects[other.name]])
        corner = chance.randrange(2), chance.randrange(2)
        canvas = Image.fromarray(features.read_pixels(background))
        patch = Image.fromarray(features.read_pixels(path)).resize((112, 112))
        canvas.paste(patch, (112 * corner[0], 112 * corner[1]))
        tags = tagger.tagging(encoder.features(np.array(canvas))).tags
        box = next((tag.box for tag in tags if tag.name == name), None)
        yield box and (box.left + box.right > 1, box.top + box.bottom > 1) == corner


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("objects", type=Path)
    given = parser.parse_args()
    settings, objects = TaggerSettings(), read_objects(given.objects)
    paths = sorted(path for path in given.photos.iterdir() if path.name in objects)
    classes = sorted(set().union(*(objects[path.name] for path in paths)))
    there = np.array([[name in objects[path.name] for name in classes] for path in paths])
    seen = [*map(features.of, features.extract(paths, settings))]
    tagger = ConceptTagger(settings)
    print(f"mAP, taught: {mean_average_precision(tagger, seen, classes, there):.3f}")
    with tempfile.TemporaryDirectory() as scratch:
        stranger = stranger_to(classes, settings, Path(scratch))
        print(f"mAP, added by name: {mean_average_precision(stranger, seen, classes, there):.3f}")
    results = list(box_results(tagger, ResNetEncoder(settings), paths, objects))
    tagged = [result for result in results if result is not None]
    print(f"composites: {len(results)}, tagged: {len(tagged)}, box in place: {sum(tagged)}")


if __name__ == "__main__":
    main()
