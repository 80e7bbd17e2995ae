import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from skimage import data
from support.photos import saved, scene

from lifelog.domain import Unusable
from lifelog.photos.decoding import decode
from lifelog.photos.unusable import why_unusable

Y, X = np.mgrid[0:1:480j, 0:1:640j][..., None]


def verdict(levels, noise=2):
    """After a sensor's noise and JPEG's losses."""
    levels = np.asarray(levels, float)
    noisy = levels + np.random.default_rng(0).normal(0, noise, levels.shape)
    return why_unusable(decode(saved(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)))))


def flat(*colour):
    return np.ones_like(X) * colour


def glow(x, y, width):
    return np.exp(-((X - x) ** 2 + (Y - y) ** 2) / width**2)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "rocket", "grass", "moon"])
@pytest.mark.parametrize("light", [1, 0.2])
def test_photographs_pass_even_in_dim_light(name, light):
    assert verdict(getattr(data, name)() * light) is None


def test_soft_focus_passes():
    assert verdict(scene().filter(ImageFilter.GaussianBlur(3))) is None


@pytest.mark.parametrize(
    "levels",
    [
        pytest.param(flat(70, 120, 200) + 50 * Y, id="blue sky"),
        pytest.param(flat(110, 105, 170) + 30 * Y, id="violet sky"),
        pytest.param(flat(70, 120, 200) + 400 * glow(0.7, 0.3, width=0.12), id="sun"),
        pytest.param(flat(190, 186, 178) + 30 * X, id="white ceiling"),
        pytest.param(flat(130, 105, 70) * (0.5 + glow(0.9, 0.1, width=0.7)), id="lamplit ceiling"),
    ],
)
def test_bare_sky_and_ceiling_pass(levels):
    assert verdict(levels) is None


def test_small_thing_in_an_empty_sky_passes():
    sky = flat(40, 70, 160) * (1 - Y) + flat(250, 170, 110) * Y
    assert verdict(np.where(glow(0.8, 0.2, width=0.03) > 0.5, 250, sky)) is None


def test_drawings_pass():
    page = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(page).ellipse((280, 200, 360, 280), outline="black", width=2)
    assert verdict(page, noise=0) is None
    assert verdict(flat(200, 40, 40) * (np.sin(40 * Y) > 0), noise=0) is None


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (4, 3), (25, 12)])
def test_inside_of_a_pocket_is_dark(level, noise):
    assert verdict(flat(level, level, level), noise) is Unusable.DARK


def test_covered_or_dazzled_lens_is_blank():
    assert verdict(flat(220, 110, 90) * glow(0.4, 0.6, width=0.5)) is Unusable.BLANK
    assert verdict(flat(300, 300, 300)) is Unusable.BLANK
    assert verdict(flat(120, 100, 80), noise=15) is Unusable.BLANK


def test_cover_with_light_round_one_edge_is_blank():
    cover = flat(0, 25, 20) + flat(220, 140, 125) * glow(0.5, 0.5, width=0.42)
    assert verdict(cover) is Unusable.BLANK
    assert verdict(np.where(X - Y > 0.7, 300, cover)) is Unusable.BLANK


def test_defocus_and_smear_are_blurred():
    assert verdict(scene().filter(ImageFilter.GaussianBlur(11))) is Unusable.BLURRED
    assert verdict(scene().filter(ImageFilter.GaussianBlur((25, 0)))) is Unusable.BLURRED
