from typing import Annotated

import typer

from lifelog_cli.options import DataDir, GrpcPort, Host, MetricsPort, MqttPort
from lifelog_cli.output import print_line, warn

app = typer.Typer()


@app.command()
def up(
    mqtt_port: MqttPort = None,
    grpc_port: GrpcPort = None,
    metrics_port: MetricsPort = None,
    web_port: Annotated[int | None, typer.Option(hidden=True)] = None,
    host: Host = None,
    data_dir: DataDir = None,
) -> None:
    """Run the whole platform in one process."""
    from lifelog_cli.lifecycle import run

    if web_port is not None:
        warn("warning: this version has no web page, so nothing will listen on --web-port")
    run(
        "all",
        on_ready=_welcome,
        mqtt_port=mqtt_port,
        grpc_port=grpc_port,
        metrics_port=metrics_port,
        host=host,
        data_dir=data_dir,
    )


def _welcome(addresses: dict[str, str]) -> None:
    print_line("Lifelog is ready.")
    for name, address in addresses.items():
        print_line(f"  {name:8}{address}")
    print_line("Enrol glasses with `lifelog device add NAME`, or try `lifelog import FOLDER`.")
