"""A real Prometheus on this machine, filled with samples of the past."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.programs import require


def dcgm_labels(uuid):
    """As dcgm-exporter renders them."""
    return (
        f'gpu="0",UUID="{uuid}",pci_bus_id="00000000:19:00.0",device="nvidia0",modelName="NVIDIA H100",Hostname="node"'
    )


@contextmanager
def prometheus_with(folder, series):
    """`series` has pairs of Unix time and value for each selector. Yields the address."""
    lines = [f"{selector} {value} {moment:.3f}" for selector in sorted(series) for moment, value in series[selector]]
    (folder / "samples.txt").write_text("\n".join([*lines, "# EOF", ""]))
    (folder / "prometheus.yml").write_text("scrape_configs: []\n")
    fill = [require("promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples.txt", "data"]
    subprocess.run(fill, cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen([require("prometheus"), *flags], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(httpx.HTTPError):
                    if httpx.get(f"http://{address}/-/ready").is_success:
                        break
                time.sleep(0.1)
            yield f"http://{address}"
        finally:
            server.terminate()
