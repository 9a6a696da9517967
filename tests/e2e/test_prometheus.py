"""Prometheus's own tools accept what hwassay writes."""

import socket
import subprocess
import urllib.request

import pytest

from harness import FIXTURES, hwassay, need_program, run

pytestmark = pytest.mark.slow

SAVED = sorted((FIXTURES / "schema1").glob("*.json"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_promtool_finds_no_fault(path):
    text = hwassay("show", path, "--format", "prom").stdout
    checked = run(need_program("promtool"), "check", "metrics", input=text)
    assert text and checked.returncode == 0, checked.stderr


def test_the_node_exporter_serves_every_sample(tmp_path):
    exporter = need_program("prometheus-node-exporter")
    written = [tmp_path / f"{name}.prom" for name in ("bench", "insn", "banks")]
    for path in written:
        hwassay("show", FIXTURES / "schema1" / f"{path.stem}.json", "-o", path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--collector.disable-defaults", "--collector.textfile"]
    options += [f"--collector.textfile.directory={tmp_path}", f"--web.listen-address={address}"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([exporter, *options], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Listening on" in line for line in server.stderr)
            served = direct.open(f"http://{address}/metrics", timeout=30).read().decode()
        finally:
            server.terminate()

    def samples(text):
        ours = [line for line in text.splitlines() if line.startswith("hwassay")]
        return sorted(float(line.split()[-1]) for line in ours)

    assert "node_textfile_scrape_error 0" in served
    assert samples(served) == samples("".join(path.read_text() for path in written)) != []
