"""`BeamDecoder`, with its searches on a GPU. The rare explanation is still the CPU's."""

from collections.abc import Sequence

from lifelog.domain import Features, Tag
from lifelog.models import trained
from lifelog.models.settings import ModelSettings
from lifelog.runtimes.cuda import Gpu
from lifelog.runtimes.workers import Workers
from lifelog_decoder.cuda.searches import Searches
from lifelog_decoder.decoder import BeamDecoder
from lifelog_decoder.grounding import Grounding


class CudaDecoder(BeamDecoder):
    def __init__(self, settings: ModelSettings, gpu: Gpu) -> None:
        super().__init__(settings)
        searches = Searches(gpu, trained.captioner(self._bundle), self._writer)
        self._workers = Workers("decoder", searches, gpu.batch)

    def close(self) -> None:
        self._workers.close()
        super().close()

    async def _search(
        self, features: Features, tags: Sequence[Tag]
    ) -> tuple[Grounding, tuple[int, ...]]:
        return await self._workers(features, tags)
