"""Downloads of published data sets, against a loopback server."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
import stamina
import yaml

from aqlib.data.download import MAX_ATTEMPT_COUNT, locate_dataset
from aqlib.errors import DatasetUnavailableError, InputError

CONTENT = b"time,PM2.5\n" + b"2021-01-01 00:00,1\n" * 50


class Response(NamedTuple):
    body: bytes = b""
    status: int = 200
    content_length: int | None = None


TRUNCATED = Response(CONTENT[:99], content_length=len(CONTENT))


def make_zip(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def corrupt_deflate_stream(archive):
    start = 30 + len("a.csv")  # after the local file header
    return archive[:start] + b"\xff" + archive[start + 1 :]


@pytest.fixture
def responses(project, monkeypatch):
    """The server's queue of responses for each path. An empty queue gives status 404."""
    queues = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            response = (queues.get(self.path) or [Response(status=404)]).pop(0)
            self.send_response(response.status)
            self.send_header("Content-Length", str(response.content_length or len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    sources = {
        "search_path": ["data", "other"],
        "datasets": {"toy": {"archive": url + "all.zip", "url": url}},
    }
    (project / "params/sources.yml").write_text(yaml.safe_dump(sources))
    (project / "params/checksums.txt").write_text(
        f"toy/a.csv {hashlib.sha256(CONTENT).hexdigest()}"
    )
    monkeypatch.delenv("AQ_OFFLINE")
    monkeypatch.delenv("AQ_DATA")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with stamina.set_testing(True, attempts=100, cap=True):  # no backoff delay
        yield queues
    server.shutdown()
    server.server_close()


def read_dataset():
    return [path.read_bytes() for path in locate_dataset("toy")]


def test_nested_archive_is_extracted(responses):
    responses["/all.zip"] = [Response(make_zip("inner.zip", make_zip("../x/a.csv", CONTENT)))]
    assert read_dataset() == [CONTENT]


@pytest.mark.parametrize(
    "archive",
    [
        b"<html>Busy</html>",
        make_zip("a.csv", b"changed"),
        corrupt_deflate_stream(make_zip("a.csv", CONTENT)),
    ],
    ids=["html", "checksum", "zlib"],
)
def test_invalid_archive_falls_back_on_second_source(responses, archive):
    responses.update({"/all.zip": [Response(archive)], "/a.csv": [Response(CONTENT)]})
    assert read_dataset() == [CONTENT]


def test_transient_failures_are_retried(responses):
    responses["/a.csv"] = [Response(status=503), Response(status=429), TRUNCATED, Response(CONTENT)]
    assert read_dataset() == [CONTENT]


@pytest.mark.parametrize(
    "failures",
    [[Response(b"<html>Busy</html>")], [Response(status=404)], [TRUNCATED] * MAX_ATTEMPT_COUNT],
    ids=["checksum", "not-retried", "attempts-exhausted"],
)
def test_failed_download_leaves_no_file_and_rerun_recovers(responses, project, failures):
    responses["/a.csv"] = [*failures, Response(CONTENT)]
    with pytest.raises(InputError, match=r"a\.csv"):
        locate_dataset("toy")
    assert not [path for path in (project / "data").rglob("*") if path.is_file()]
    assert read_dataset() == [CONTENT]


def test_offline_mode_does_not_download(responses, monkeypatch):
    responses["/a.csv"] = [Response(CONTENT)]
    monkeypatch.setenv("AQ_OFFLINE", "1")
    with pytest.raises(DatasetUnavailableError, match="AQ_OFFLINE.*Put its files"):
        locate_dataset("toy")


def test_files_on_search_path_are_used_and_verified(responses, project):
    path = project / "other/toy/a.csv"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    assert locate_dataset("toy") == [path]
    path.write_bytes(b"edited")
    with pytest.raises(InputError, match=r"a\.csv has the wrong checksum"):
        locate_dataset("toy")
    assert path.read_bytes() == b"edited"
