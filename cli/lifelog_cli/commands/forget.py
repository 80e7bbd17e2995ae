"""`lifelog forget`."""

from typing import Annotated

import typer

from lifelog_cli.connection import Needs, connect
from lifelog_cli.options import DataDir, Json, Wearer
from lifelog_cli.output import print_json, print_line
from lifelog_cli.periods import Before, Day, Since, period
from lifelog_cli.phrases import counted, entry_fields, entry_line

app = typer.Typer()

_SECONDS = 3600


@app.command()
def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Entries' ids.")
    ] = None,
    day: Day = None,
    since: Since = None,
    before: Before = None,
    everything: Annotated[
        bool, typer.Option("--everything", "--all", help="The whole log, and its keep rules.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Do it, rather than preview.")] = False,
    wearer: Wearer = None,
    as_json: Json = False,
    data_dir: DataDir = None,
) -> None:
    """Remove text, vectors and pixels for good. No resend, import or restore brings them back."""
    from lifelog.client.messages import entry_from
    from lifelog.v1.retention_pb2 import EntryIds, ForgetRequest
    from lifelog.v1.retention_pb2_grpc import RetentionServiceStub

    span = period(day, since, before)
    if [bool(ids), span is not None, everything].count(True) != 1:
        raise typer.BadParameter("name entries, or a period, or --everything")
    request = ForgetRequest(entries=EntryIds(ids=ids) if ids else None, period=span, force=force)
    if everything:
        request.everything = True
    with connect(data_dir, wearer, Needs.LOG) as server:
        toll = RetentionServiceStub(server.channel).Forget(request, timeout=_SECONDS)

    sample = [entry_from(message) for message in toll.sample]
    if as_json:
        print_json(
            {
                "forgotten": force,
                "entries": toll.entry_count,
                "photos": toll.photo_count,
                "kept": toll.kept_count,
                "rules": toll.rule_count,
                "sample": [entry_fields(entry) for entry in sample],
            }
        )
        return
    what = (
        f"{counted(toll.entry_count, 'entry')} with {counted(toll.photo_count, 'photo')} "
        f"({toll.kept_count:,} kept)"
    )
    if everything:
        what += f", and {counted(toll.rule_count, 'keep rule')}"
    if force:
        print_line(f"Forgot {what}.")
        return
    for entry in sample:
        print_line(entry_line(entry))
    if toll.entry_count > len(sample):
        print_line(f"... and {toll.entry_count - len(sample):,} more")
    print_line(f"This would forget {what}.")
    if not ids:
        when = "before now" if everything else "in that time"
        print_line(f"No photo taken {when} could be imported or restored afterwards.")
    print_line("Nothing was changed. Add --force to do it.")
