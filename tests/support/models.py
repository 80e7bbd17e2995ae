"""The real models, loaded once for the whole run, and real photos to show them."""

import functools
from pathlib import Path

import skimage

from lifelog.photos.decoding import decode
from lifelog_encoder.encoder import ResNetEncoder
from lifelog_tagger.settings import TaggerSettings
from lifelog_tagger.tagger import ConceptTagger

SAMPLES = {
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "motorcycle": "motorcycle_left.png",
    "astronaut": "astronaut.png",
    "rocket": "rocket.jpg",
}


@functools.cache
def real_encoder():
    return ResNetEncoder.load(TaggerSettings(), text=False)


@functools.cache
def real_tagger():
    return ConceptTagger.load(TaggerSettings())


@functools.cache
def pixels_of(subject):
    return decode((Path(skimage.data_dir) / SAMPLES[subject]).read_bytes())


@functools.cache
def features_of(subject):
    return real_encoder().features(pixels_of(subject))
