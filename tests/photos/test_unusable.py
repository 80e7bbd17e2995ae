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


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "rocket", "grass", "moon"])
@pytest.mark.parametrize("light", [1, 0.2])
def test_photographs_pass_even_in_dim_light(name, light):
    assert verdict(getattr(data, name)() * light) is None


def test_soft_focus_passes():
    assert verdict(scene().filter(ImageFilter.GaussianBlur(3))) is None


def test_clear_sky_and_plain_ceiling_pass():
    assert verdict(flat(70, 120, 200) + 50 * Y) is None
    assert verdict(flat(190, 186, 178) + 30 * X) is None


def test_drawings_pass():
    page = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(page).ellipse((280, 200, 360, 280), outline="black", width=2)
    assert verdict(page, noise=0) is None
    assert verdict(flat(200, 40, 40) * (np.sin(40 * Y) > 0), noise=0) is None


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (4, 3), (25, 12)])
def test_inside_of_a_pocket_is_dark(level, noise):
    assert verdict(flat(level, level, level), noise) is Unusable.DARK


def test_covered_or_dazzled_lens_is_blank():
    glow = np.exp(-4 * ((X - 0.4) ** 2 + (Y - 0.6) ** 2))
    assert verdict(flat(220, 110, 90) * glow) is Unusable.BLANK
    assert verdict(flat(300, 300, 300)) is Unusable.BLANK


def test_defocus_and_smear_are_blurred():
    assert verdict(scene().filter(ImageFilter.GaussianBlur(11))) is Unusable.BLURRED
    assert verdict(scene().filter(ImageFilter.GaussianBlur((25, 0)))) is Unusable.BLURRED
