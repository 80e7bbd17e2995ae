import dataclasses

import numpy as np
import pytest
from support import fakes

from lifelog.describe import Describer
from lifelog.domain import Tag, Vector
from lifelog.errors import InvalidInputError
from lifelog.rpc.channels import open_service_channel
from lifelog.rpc.stage_clients import MAX_TEXTS, DecoderClient, EncoderClient, TaggerClient
from lifelog_decoder.servicer import DecoderServicer
from lifelog_encoder.servicer import EncoderServicer
from lifelog_tagger.servicer import TaggerServicer


@pytest.fixture
async def channel(serve, authority, encoder, tagger, decoder):
    address = await serve(
        EncoderServicer(encoder), TaggerServicer(tagger), DecoderServicer(decoder)
    )
    async with open_service_channel(address, authority) as channel:
        yield channel


@pytest.fixture
def remote(channel):
    return Describer(EncoderClient(channel), TaggerClient(channel), DecoderClient(channel))


@pytest.mark.parametrize("colour", fakes.COLOURS)
async def test_clients_describe_as_the_classes_do(describer, remote, colour):
    near, far = [await each.describe(fakes.pixels(colour)) for each in (describer, remote)]
    assert (far.caption, far.tagging) == (near.caption, near.tagging)
    assert far.vector.space == near.vector.space
    np.testing.assert_array_equal(far.vector.values, near.vector.values)


async def test_more_texts_than_one_call_holds_keep_their_order(remote):
    texts = [fakes.COLOURS[i % 3] for i in range(MAX_TEXTS + 5)]
    vectors = await remote.encoder.embed(texts)
    assert [fakes.COLOURS[vector.values.argmax()] for vector in vectors] == texts


@pytest.mark.parametrize("send_pixels", [False, True])
async def test_tagger_gets_pixels_only_on_request(channel, encoder, tagger, send_pixels):
    received, tag = [], tagger.tag
    tagger.tag = lambda pixels, features: received.append(pixels) or tag(pixels, features)
    pixels = fakes.pixels("red")
    await TaggerClient(channel, send_pixels=send_pixels).tag(pixels, await encoder.encode(pixels))
    assert received[0].tobytes() == (pixels.tobytes() if send_pixels else b"")


async def test_wrong_shape_is_named(remote, encoder):
    pixels = fakes.pixels("red")
    features = await encoder.encode(pixels)
    with pytest.raises(InvalidInputError, match="pixels must be 224 x 224 x 3"):
        await remote.encoder.encode(pixels.transpose(2, 0, 1))
    with pytest.raises(InvalidInputError, match="cells must be 49 x 2048"):
        await remote.tagger.tag(pixels, dataclasses.replace(features, cells=features.cells[1:]))
    with pytest.raises(InvalidInputError, match="regions must be 196 x 1024"):
        await remote.decoder.caption(dataclasses.replace(features, regions=features.cells), [])


@pytest.mark.parametrize("values", [np.ones(3), np.full(1024, np.nan), np.empty(0)])
async def test_vector_that_would_spoil_a_batch_is_refused(remote, encoder, values):
    features = await encoder.encode(fakes.pixels("red"))
    features = dataclasses.replace(features, vector=Vector(fakes.SPACE, values))
    with pytest.raises(InvalidInputError, match="vector"):
        await remote.decoder.caption(features, [])


async def test_tag_score_that_is_not_a_number_is_refused(remote, encoder):
    features = await encoder.encode(fakes.pixels("red"))
    with pytest.raises(InvalidInputError, match="scores from 0 to 1"):
        await remote.decoder.caption(features, [Tag("wall", float("nan"))])
