"""The `lifelog` command."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from lifelog.errors import LifelogError
from lifelog_cli import commands
from lifelog_cli.output import print_line, warn


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn a wearable camera's photos into a searchable text log.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_line(version("lifelog"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # At the default of 700, collecting garbage takes a third of the time of a scan of the log.
    gc.set_threshold(4000)
    atexit.register(gc.freeze)  # spares a last collection, which is a sixth of a short command
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reports its use to its makers
    try:
        build_app()()
    except* (LifelogError, OSError) as group:
        _report(group)
    except* UnicodeEncodeError:
        warn("error: an argument is not valid UTF-8, or the terminal cannot show the answer")
    sys.exit(1)  # on success, the app has already exited


def _report(error: BaseException) -> None:
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            _report(member)
    else:
        warn(f"error: {error}")
