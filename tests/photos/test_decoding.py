import contextlib
import struct
import zlib
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from support.photos import difference, exif, saved, scene, without_huffman_tables

from lifelog.errors import BadPhotoError
from lifelog.photos.decoding import Photo, decode
from lifelog.photos.limits import MAX_PHOTO_BYTES

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")

FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"]
T = Image.Transpose
# What a camera held that way writes, by the EXIF standard's table.
AS_STORED = {
    1: [],
    2: [T.FLIP_LEFT_RIGHT],
    3: [T.ROTATE_180],
    4: [T.FLIP_TOP_BOTTOM],
    5: [T.FLIP_LEFT_RIGHT, T.ROTATE_90],
    6: [T.ROTATE_90],
    7: [T.FLIP_LEFT_RIGHT, T.ROTATE_270],
    8: [T.ROTATE_270],
}


def squeezed(image):
    return image.convert("RGB").resize((224, 224), Image.Resampling.LANCZOS)


def small(format, **options):
    return saved(scene().resize((96, 72)), format, **options)


def png_claiming(width, height):
    png = small("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:]


def test_photo_of_the_models_size_passes_through_unchanged():
    image = squeezed(scene())
    assert np.array_equal(decode(saved(image, "PNG")), image)


@pytest.mark.parametrize("size", [(1280, 720), (4001, 3003), (200, 150)])
def test_whole_photo_is_squeezed_whatever_its_size(size):
    image = scene().resize(size)
    assert difference(decode(saved(image, quality=95)), squeezed(image)) < 3.5


@given(st.integers(64, 1500), st.integers(64, 1500))
def test_any_shape_is_squeezed_as_pillow_would(width, height):
    image = scene().resize((width, height), Image.Resampling.BILINEAR)
    expected = image.resize((224, 224), Image.Resampling.BICUBIC)
    assert difference(decode(saved(image, "BMP")), expected) < 2


def test_fine_stripes_do_not_alias():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (720, 430))
    assert decode(saved(Image.fromarray(stripes), quality=95))[:, 2:-2].std() < 6


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("orientation", AS_STORED)
def test_every_orientation_comes_out_upright(format, orientation):
    upright = stored = scene().resize((96, 72))
    for step in AS_STORED[orientation]:
        stored = stored.transpose(step)
    data = saved(stored, format, exif=exif(orientation), quality=95)
    assert difference(decode(data), squeezed(upright)) < 6


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda image: without_huffman_tables(saved(image)), id="mjpeg"),
        pytest.param(lambda image: saved(image) + b"\xff\xd8 stray" * 99, id="stray bytes"),
        pytest.param(lambda image: saved(image) + bytes(4096), id="zero padding"),
        pytest.param(lambda image: saved(image, progressive=True), id="progressive"),
        pytest.param(lambda image: saved(image.convert("CMYK")), id="cmyk"),
        pytest.param(lambda image: saved(image.convert("RGBA"), "PNG"), id="alpha"),
        pytest.param(lambda image: saved(image.quantize(), "PNG"), id="palette"),
        pytest.param(lambda image: saved(image, "TIFF", compression="tiff_lzw"), id="lzw"),
        pytest.param(lambda image: saved(image, "AVIF", speed=10), id="avif"),
        pytest.param(lambda image: saved(image, "BMP"), id="bmp"),
        pytest.param(
            lambda image: saved(image, "MPO", save_all=True, append_images=[image.rotate(90)]),
            id="two pictures",
        ),
        pytest.param(lambda image: saved(image, exif=b"Exif\0\0II*\0\xff\xff"), id="bad exif"),
        pytest.param(lambda image: saved(image, exif=exif(orientation=0)), id="bad orientation"),
        pytest.param(lambda image: saved(image, icc_profile=b"nonsense"), id="bad profile"),
    ],
)
def test_variant_matches_a_clean_jpeg(write):
    assert difference(decode(write(scene())), decode(saved(scene()))) < 4


@pytest.mark.parametrize(("format", "bits"), [("JPEG", 8), ("PNG", 16), ("TIFF", 16)])
def test_grey_keeps_its_levels(format, bits):
    grey = scene().convert("L")
    image = Image.fromarray(np.asarray(grey, np.uint16) * 257) if bits == 16 else grey
    assert difference(decode(saved(image, format)), squeezed(grey)) < 3


def test_transparent_parts_are_white():
    assert decode(saved(Image.new("RGBA", (50, 50), (255, 0, 0, 0)), "PNG")).min() == 255


def test_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    renamed = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    pixels = decode(saved(Image.new("RGB", (50, 50), "red"), "PNG", icc_profile=renamed))
    assert difference(pixels, Image.new("RGB", (224, 224), "blue")) < 2


@pytest.mark.parametrize("format", FORMATS)
def test_exif_time_is_read_from_each_format(format):
    data = small(format, exif=exif(taken="2024:05:06 07:08:09", offset="+05:30"))
    assert Photo(data).decode().exif_time == datetime.fromisoformat("2024-05-06T07:08:09+05:30")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_photo_cut_short_is_refused(format, share):
    data = small(format)
    with pytest.raises(BadPhotoError, match="cut short"):
        decode(data[: int(len(data) * share)])


def test_whole_jpeg_without_its_end_marker_is_read():
    data = saved(scene())
    assert difference(decode(data[:-2]), decode(data)) == 0


def test_jpeg_whose_end_was_never_written_is_refused():
    data = saved(scene())
    with pytest.raises(BadPhotoError, match="cut short"):
        decode(data[: len(data) * 9 // 10] + bytes(len(data)))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "not an image"),
        (lambda: b"<html>", "not an image"),
        (lambda: small("EPS"), "not an image"),
        (lambda: small("JPEG") + bytes(MAX_PHOTO_BYTES), "over 32 MB"),
        (lambda: png_claiming(12_000, 10_001), "over 120 megapixels"),
        (lambda: png_claiming(60_000, 60_000), "over 120 megapixels"),
        (lambda: small("JPEG", progressive=True) + b"\xff\xda" * 1000, "scans"),
    ],
)
def test_refusal_names_its_cause_before_any_decoding(make, cause):
    with pytest.raises(BadPhotoError, match=cause):
        Photo(make())


def test_memory_estimate_tells_cheap_photos_from_costly_ones():
    image = Image.new("RGB", (2000, 2000))
    assert Photo(saved(image)).decoded_bytes < 1e6
    assert Photo(saved(image, progressive=True)).decoded_bytes > 12e6
    assert Photo(saved(image, "PNG")).decoded_bytes > 16e6


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_photo_decodes_or_is_refused(format):
    clean = small(format, exif=exif(6, "2024:05:06 07:08:09", "+01:00"))

    @given(st.dictionaries(st.integers(0, 700), st.integers(0, 255), min_size=1, max_size=4))
    def check(damage):
        data = bytes(damage.get(place, byte) for place, byte in enumerate(clean))
        with contextlib.suppress(BadPhotoError):
            assert decode(data).shape == (224, 224, 3)

    check()
