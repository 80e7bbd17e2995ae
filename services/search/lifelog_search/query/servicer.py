"""SearchService, for apps."""

from lifelog.errors import InvalidInputError
from lifelog.rpc.auth import Context, Scope, current_wearer, requires
from lifelog.rpc.conversions import timestamp_to_proto
from lifelog.v1 import search_pb2 as pb
from lifelog.v1.search_pb2_grpc import SearchServiceServicer
from lifelog_search.entries.messages import (
    aware_time,
    entry_message,
    filter_from,
    page_size,
    time_filter_message,
)
from lifelog_search.query.results import Hit
from lifelog_search.query.searcher import Asking, Searcher


class SearchServicer(SearchServiceServicer):
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    @requires(Scope.READ)
    async def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        answer = await self._searcher.search(
            _asking(request),
            request.query,
            literal=request.literal,
            now=aware_time(request.now, "now") if request.now else None,
        )
        reading = answer.reading
        return pb.SearchResponse(
            hits=map(_hit_message, answer.page.hits),
            next_page_token=str(answer.page.next_token or ""),
            reading=pb.Reading(
                text=reading.text,
                time_phrase=reading.time_phrase,
                time=time_filter_message(reading.time) if reading.time_phrase else None,
                time_summary=reading.time_summary,
            ),
            words_only=answer.words_only,
        )

    @requires(Scope.READ)
    async def FindSimilar(
        self, request: pb.FindSimilarRequest, context: Context
    ) -> pb.FindSimilarResponse:
        match request.WhichOneof("example"):
            case "entry_id":
                page = await self._searcher.like_entry(_asking(request), request.entry_id)
            case "photo":
                page = await self._searcher.like_photo(_asking(request), request.photo)
            case _:
                raise InvalidInputError("give an entry's id or a photo")
        return pb.FindSimilarResponse(
            hits=map(_hit_message, page.hits), next_page_token=str(page.next_token or "")
        )


def _asking(request: pb.SearchRequest | pb.FindSimilarRequest) -> Asking:
    where, size = filter_from(request.filter), page_size(request.page_size)
    return Asking(current_wearer(), where, size, request.page_token, request.fold)


def _hit_message(hit: Hit) -> pb.Hit:
    fold = None
    if hit.run:
        fold = pb.Fold(
            start_time=timestamp_to_proto(hit.run[0].capture_time),
            end_time=timestamp_to_proto(hit.run[-1].capture_time),
            entry_ids=[position.id for position in hit.run],
        )
    return pb.Hit(
        entry=entry_message(hit.stored),
        score=hit.score,
        highlights=[pb.Span(start=start, end=end) for start, end in hit.highlights],
        matched_tags=hit.matched_tags,
        fold=fold,
    )
