import asyncio

import numpy as np
import pytest
import timm
import torch
from support.models import SAMPLES, features_of, pixels_of, real_encoder


async def test_one_pass_gives_both_maps_and_a_unit_vector():
    features = await real_encoder().encode(pixels_of("cat"))
    assert (features.regions.shape, features.cells.shape) == ((196, 1024), (49, 2048))
    assert np.linalg.norm(features.vector.values) == pytest.approx(1, abs=1e-4)


async def test_photos_of_a_backlog_get_the_features_that_they_would_alone():
    subjects = [*SAMPLES] * 5
    found = await asyncio.gather(*(real_encoder().encode(pixels_of(one)) for one in subjects))
    for subject, features in zip(subjects, found, strict=True):
        alone = features_of(subject)
        assert features.vector.values @ alone.vector.values == pytest.approx(1, abs=1e-3)
        assert np.abs(features.regions.astype(int) - alone.regions).mean() < 0.5


def test_int8_agrees_with_the_published_network():
    published = timm.create_model("resnet50_clip.openai", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(published)
    pixels = torch.from_numpy(np.stack([pixels_of(subject) for subject in SAMPLES])) / 255
    normal = (pixels - torch.tensor(config["mean"])) / torch.tensor(config["std"])
    with torch.no_grad():
        expected = torch.nn.functional.normalize(published(normal.permute(0, 3, 1, 2))).numpy()
    ours = np.stack([features_of(subject).vector.values for subject in SAMPLES])
    assert (ours * expected).sum(axis=1).min() > 0.97


async def test_each_text_is_nearest_its_own_photo_and_clears_only_its_baseline():
    texts = await real_encoder().embed([f"a photo of a {subject}" for subject in SAMPLES])
    photos = [features_of(subject).vector for subject in SAMPLES]
    margins = np.array([[t.values @ p.values - p.baseline for p in photos] for t in texts])
    assert margins.argmax(axis=1).tolist() == list(range(len(SAMPLES)))
    assert margins[0, 0] > -0.04 > margins[0, 2]


async def test_text_vector_does_not_depend_on_its_batch_mates():
    texts = ["a dog", "a dog on a beach", "", "a dog", "<|endoftext|> 猫 🐈", "long " * 500]
    together = await real_encoder().embed(texts)
    for text, vector in zip(texts, together, strict=True):
        (alone,) = await real_encoder().embed([text])
        assert alone.values @ vector.values == pytest.approx(1, abs=1e-4)
    assert together[0].values @ together[1].values < 0.95
