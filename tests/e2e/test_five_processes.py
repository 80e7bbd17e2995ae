import asyncio

import pytest
from grpc import StatusCode
from support.deployments import five_processes
from support.reflection import methods, status_of

from lifelog.client import Client
from lifelog_cli.samples import SEARCHES, sample_photos

pytestmark = pytest.mark.servers

WEARER = "ann-4c1f"


async def test_photo_from_glasses_becomes_a_caption_that_an_app_finds(tmp_path):
    photos = sample_photos()
    with five_processes(tmp_path) as cluster:
        async with asyncio.timeout(60), cluster.glasses(WEARER, resend_seconds=5) as glasses:
            cut_short = glasses.send("cut.jpg", photos["coffee.jpg"][:5000])
            sends = [glasses.send(name, data) for name, data in photos.items()]
            rejection, *receipts = await asyncio.gather(cut_short, *sends)
            resent = await glasses.send("again.jpg", photos["chelsea.jpg"])

        assert (rejection.status, "cut short" in rejection.reason) == ("rejected", True)
        captions = {name: receipt.caption for name, receipt in zip(photos, receipts, strict=True)}
        assert "cat" in captions["chelsea.jpg"].split()
        assert (resent.duplicate, resent.caption) == (True, captions["chelsea.jpg"])

        with cluster.channel("search", WEARER) as own, cluster.channel("search", "bob") as other:
            assert {entry.name: entry.caption for entry in Client(own).entries()} == captions
            for query, name in SEARCHES.items():
                page = Client(own).search(query)
                assert (page.hits[0].entry.name, page.words_only) == (name, False)
                assert not Client(other).search(query).hits

        published = []
        for service in cluster.services.values():
            for method in methods(service.address, cluster.token(WEARER)):
                assert status_of(service.address, method, None) is StatusCode.UNAUTHENTICATED
            published.append(service.metrics())
            assert "lifelog_rpc_calls_total{" in published[-1]

    for role, service in cluster.services.items():
        assert service.process.returncode == 0, role
        published.append(service.log.read_text())
    for private in (WEARER, *captions.values(), *SEARCHES):
        assert not any(private in text for text in published), private
