"""Sentences that teach the captioner a worn camera's view."""

from pathlib import Path

from lifelog_training.datasets import Example


def wearable_scenes() -> list[Example]:
    scenes = []
    for line in Path(__file__).with_name("wearable_scenes.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            subjects, sentences = line.split(": ")
            for subject in subjects.split(", "):
                captions = tuple(sentences.replace("{}", subject).split(" | "))
                scenes.append(Example(captions[0], None, captions, None))
    return scenes
