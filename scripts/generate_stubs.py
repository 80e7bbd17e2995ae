"""Generate core/lifelog/v1 from the protos, or check that it is current."""

import argparse
import filecmp
import sys
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).parents[1]
PACKAGE = Path("lifelog/v1")


def generate(names: list[str], out: Path) -> None:
    plugins = Path(sysconfig.get_path("scripts"))
    status = protoc.main(
        [
            "protoc",
            f"--proto_path={ROOT / 'protos'}",
            f"--proto_path={files('grpc_tools') / '_proto'}",
            *(f"--plugin={plugins / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")),
            *(f"--{name}_out={out}" for name in ("python", "grpc_python")),
            *(f"--{name}_out=quiet:{out}" for name in ("mypy", "mypy_grpc")),
            *(f"{PACKAGE / name}.proto" for name in names),
        ]
    )
    if status:
        sys.exit(status)


def stale(names: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        generate(names, Path(scratch))
        folders = Path(scratch) / PACKAGE, ROOT / "core" / PACKAGE
        stubs = {path.name for folder in folders for path in folder.glob("*_pb2*")}
        _, different, missing = filecmp.cmpfiles(*folders, sorted(stubs), shallow=False)
    return different + missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("name", nargs="?", help="one proto, such as 'search'; by default all")
    choice.add_argument("--check", action="store_true", help="fail if a stub is out of date")
    arguments = parser.parse_args()
    every = sorted(path.stem for path in (ROOT / "protos" / PACKAGE).glob("*.proto"))
    if not arguments.check:
        generate([arguments.name] if arguments.name else every, ROOT / "core")
    elif outdated := stale(every):
        sys.exit(f"out of date, run `make protos`: {', '.join(outdated)}")


if __name__ == "__main__":
    main()
