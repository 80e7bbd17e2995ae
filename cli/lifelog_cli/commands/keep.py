"""`lifelog keep`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lifelog.errors import NotFoundError
from lifelog_cli.connection import Needs, connect
from lifelog_cli.options import DataDir, Json, Wearer
from lifelog_cli.output import print_json, print_line, warn
from lifelog_cli.periods import Before, Day, Since, period
from lifelog_cli.phrases import counted, entry_fields, entry_line

if TYPE_CHECKING:
    from lifelog.v1.retention_pb2 import KeepRule
    from lifelog.v1.retention_pb2_grpc import RetentionServiceStub

app = typer.Typer(name="keep", help="Choose which photos keep their pixels.", no_args_is_help=True)

_REVIEW_SECONDS = 3600  # changing a rule goes over every photo that the wearer has

Words = Annotated[list[str], typer.Argument(metavar="TEXT", help='Such as "my dog".')]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Entries' ids.")]


@app.command()
def add(
    words: Words, wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None
) -> None:
    """Keep photos that show this, starting with those still in their grace period."""
    from lifelog.v1.retention_pb2 import AddKeepRuleRequest

    with _service(data_dir, wearer, Needs.ENCODER) as service:
        request = AddKeepRuleRequest(text=" ".join(words))
        reply = service.AddKeepRule(request, timeout=_REVIEW_SECONDS)
    if as_json:
        print_json({**_fields(reply.rule), "saved": reply.saved_count})
    else:
        saved = counted(reply.saved_count, "held photo")
        print_line(f'Keeping "{reply.rule.text}" (rule {reply.rule.id}). It saved {saved}.')


@app.command("list")
def list_rules(wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None) -> None:
    """Show the rules."""
    from lifelog.v1.retention_pb2 import ListKeepRulesRequest

    with _service(data_dir, wearer) as service:
        rules = service.ListKeepRules(ListKeepRulesRequest()).rules
    for rule in rules:
        if as_json:
            print_json(_fields(rule))
        else:
            print_line(f"{rule.id}  {rule.text}")
    if not rules and not as_json:
        warn('No keep rules. Add one with: lifelog keep add "my dog"')


@app.command()
def preview(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]", help="A rule to try. By default, the present rules."),
    ] = None,
    day: Day = None,
    since: Since = None,
    before: Before = None,
    wearer: Wearer = None,
    as_json: Json = False,
    data_dir: DataDir = None,
) -> None:
    """Show what a rule would have kept. Changes nothing."""
    from lifelog.client.messages import entry_from
    from lifelog.v1.retention_pb2 import PreviewKeepRuleRequest

    request = PreviewKeepRuleRequest(text=" ".join(words or ()), period=period(day, since, before))
    checked = matched = with_photo = 0
    with _service(data_dir, wearer, Needs.ENCODER if words else Needs.LOG) as service:
        for reply in service.PreviewKeepRule(request):
            checked += reply.checked_count
            for match in reply.matches:
                entry, rule = entry_from(match.entry), match.kept_by
                matched += 1
                with_photo += entry.has_photo
                if as_json:
                    print_json({**entry_fields(entry), "rule": rule.text, "reason": rule.reason})
                else:
                    print_line(f"{entry_line(entry)}  [{rule.text}: {rule.reason}]")
    if not as_json:
        warn(f"Matched {matched:,} of {counted(checked, 'entry')}; {with_photo:,} with pixels.")


@app.command()
def remove(
    words: Annotated[list[str], typer.Argument(metavar="RULE", help="The rule's text or id.")],
    wearer: Wearer = None,
    as_json: Json = False,
    data_dir: DataDir = None,
) -> None:
    """Remove a rule. Photos that only it kept go after a new grace period."""
    from lifelog.v1.retention_pb2 import RemoveKeepRuleRequest

    with _service(data_dir, wearer) as service:
        request = RemoveKeepRuleRequest(rule=" ".join(words))
        reply = service.RemoveKeepRule(request, timeout=_REVIEW_SECONDS)
    released, expire_time = reply.released_count, reply.expire_time.ToDatetime(UTC).astimezone()
    if as_json:
        print_json({**_fields(reply.rule), "released": released, "expire_time": expire_time})
        return
    print_line(f'Removed "{reply.rule.text}".')
    if released:
        print_line(
            f"{counted(released, 'photo')} will be deleted at {expire_time:%Y-%m-%d %H:%M %Z}, "
            "unless a rule or a star steps in."
        )


@app.command()
def star(ids: Ids, wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None) -> None:
    """Keep these entries' photos, whatever the rules say."""
    _star(ids, data_dir, wearer, remove=False, as_json=as_json)


@app.command()
def unstar(
    ids: Ids, wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None
) -> None:
    """Take stars away. Photos that no rule keeps go after a new grace period."""
    _star(ids, data_dir, wearer, remove=True, as_json=as_json)


def _star(
    ids: list[str], data_dir: Path | None, wearer: str | None, *, remove: bool, as_json: bool
) -> None:
    from lifelog.client.messages import entry_from
    from lifelog.rpc.status import translated_errors
    from lifelog.v1.retention_pb2 import StarEntryRequest

    failed = False
    with _service(data_dir, wearer) as service:
        for entry_id in ids:
            try:
                with translated_errors():
                    reply = service.StarEntry(StarEntryRequest(entry_id=entry_id, remove=remove))
            except NotFoundError as error:
                failed = True
                warn(f"error: {entry_id}: {error}")
                continue
            entry = entry_from(reply.entry)
            if as_json:
                print_json(entry_fields(entry))
            else:
                state = "kept" if entry.kept else "held" if entry.has_photo else "already gone"
                print_line(f"{entry_line(entry)}  [photo {state}]")
    if failed:
        raise typer.Exit(1)


@contextmanager
def _service(
    data_dir: Path | None, wearer: str | None, needs: Needs = Needs.LOG
) -> Iterator[RetentionServiceStub]:
    from lifelog.v1.retention_pb2_grpc import RetentionServiceStub

    with connect(data_dir, wearer, needs) as server:
        yield RetentionServiceStub(server.channel)


def _fields(rule: KeepRule) -> dict[str, object]:
    return {"id": rule.id, "text": rule.text, "create_time": rule.create_time.ToDatetime(UTC)}
