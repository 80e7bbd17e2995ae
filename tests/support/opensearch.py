"""A real OpenSearch on loopback."""

import os
import shutil
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support.processes import free_port, running, wait_until


@contextmanager
def opensearch(heap_mb=512):
    """Yields its URL. It wants conda-forge's `opensearch` on PATH, with the JVM beside it."""
    program = shutil.which("opensearch")
    assert program, "opensearch is not on PATH"
    home = Path(program).resolve().parents[1]
    (home / "plugins").mkdir(exist_ok=True)
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="opensearch-") as scratch:
        folder = Path(scratch)
        shutil.copytree(home / "config", folder / "config")
        options = folder / "config/jvm.options"
        options.write_text(options.read_text().replace("logs/", f"{folder}/"))
        user = {}
        if os.geteuid() == 0:  # it refuses to run as root
            user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
            for path in folder, *folder.rglob("*"):
                shutil.chown(path, "nobody")
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": free_port(),
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        variables = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(home.parents[1] / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{heap_mb}m -Xmx{heap_mb}m",
            "OPENSEARCH_TMPDIR": scratch,
        }
        arguments = [f"-E{name}={value}" for name, value in settings.items()]
        with running(
            program, *arguments, env=variables, cwd=folder, stdout=subprocess.DEVNULL, **user
        ) as process:
            url = f"http://127.0.0.1:{port}"
            wait_until(lambda: _ready(url), "OpenSearch", process, seconds=240)
            yield url


def _ready(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{url}/_cluster/health?wait_for_status=green", timeout=60):
            return True
    except OSError:
        return False
