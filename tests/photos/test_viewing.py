import io

import pytest
from PIL import Image
from support.photos import difference, exif, saved, scene, without_huffman_tables

from lifelog.photos.viewing import Viewable, thumbnail, viewable


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_what_browsers_read_is_left_alone(format):
    data = saved(scene(), format)
    assert viewable(data) == Viewable(f"image/{format.lower()}", data)


def test_mjpeg_frame_gets_its_tables_back():
    # The comment stands for an EXIF thumbnail, whose markers are not the photo's.
    whole = saved(scene())
    comment = b"\xff\xfe\x00\x06\xff\xc4\xff\xda"
    frame = whole[:2] + comment + without_huffman_tables(whole)[2:]
    assert len(frame) < len(whole)
    assert viewable(frame).data == whole[:2] + comment + whole[2:]


@pytest.mark.parametrize("format", ["HEIF", "TIFF"])
def test_other_formats_become_jpeg(format):
    shown = viewable(saved(scene(), format))
    assert shown.media_type == "image/jpeg"
    assert difference(Image.open(io.BytesIO(shown.data), formats=["JPEG"]), scene()) < 5


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "HEIF"])
def test_thumbnail_is_upright_and_tells_nothing(format):
    on_its_side = scene().transpose(Image.Transpose.ROTATE_90)
    small = thumbnail(saved(on_its_side, format, exif=exif(6, "2024:05:06 07:08:09")), side=128)
    assert difference(Image.open(io.BytesIO(small)), scene().resize((128, 96))) < 8
    assert b"2024" not in small
