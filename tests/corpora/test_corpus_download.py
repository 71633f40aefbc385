import hashlib
import io
import random
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lombard.corpora.download import Archive, download_lombard_grid
from lombard.errors import InputError

FILES = {f"s2_p_{n}.wav": random.Random(n).randbytes(3000) for n in range(3)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers["Range"]
        server.requests.append(asked)
        if self.path != "/lombardgrid_audio.zip":
            self.send_error(404)
            return
        start = int(asked.removeprefix("bytes=").rstrip("-")) if asked and server.ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        self.wfile.write(server.body[start : server.stop_at])

    def log_message(self, *arguments):
        pass


class Server(HTTPServer):
    ranges, stop_at = True, None

    def offer(self, members):
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        self.body, self.requests = zipped.getvalue(), []
        self.archive = Archive("audio", len(self.body), hashlib.md5(self.body).hexdigest(), 3)

    def download(self, root):
        return download_lombard_grid(root, [self.archive], f"http://127.0.0.1:{self.server_port}")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Server(("127.0.0.1", 0), Handler) as server:
        server.offer({f"lombardgrid/audio/{name}": content for name, content in FILES.items()})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def unpacked(root):
    return {path.name: path.read_bytes() for path in root.glob("lombardgrid/audio/*")}


def test_what_is_present_is_not_fetched_again(server, tmp_path):
    assert server.download(tmp_path) == tmp_path / "lombardgrid"
    (tmp_path / "lombardgrid/audio/s2_p_0.wav").unlink()
    server.download(tmp_path / "lombardgrid")
    (tmp_path / "lombardgrid/downloads/lombardgrid_audio.zip").unlink()
    server.download(tmp_path)
    assert (unpacked(tmp_path), server.requests) == (FILES, [None])


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_goes_on_whether_or_not_the_server_takes_ranges(server, tmp_path, ranges):
    server.ranges, server.stop_at = ranges, 5000
    with pytest.raises(InputError, match="Run the command again"):
        server.download(tmp_path)
    assert unpacked(tmp_path) == {}
    server.stop_at = None
    server.download(tmp_path)
    assert (unpacked(tmp_path), server.requests) == (FILES, [None, "bytes=5000-"])


@pytest.mark.parametrize("digest_known", [True, False])
@pytest.mark.parametrize("extra", [b"", b"more"])
def test_a_corrupt_download_is_deleted_and_not_unpacked(server, tmp_path, digest_known, extra):
    if not digest_known:
        server.archive = replace(server.archive, md5=None)
    good = server.body
    server.body = good + extra if extra else good[:1000] + bytes(10) + good[1010:]
    with pytest.raises(InputError, match="checksum"):
        server.download(tmp_path)
    assert unpacked(tmp_path) == {}
    server.body = good
    server.download(tmp_path)
    assert (unpacked(tmp_path), server.requests) == (FILES, [None, None])


def test_a_users_own_bad_archive_is_kept(server, tmp_path):
    own = tmp_path / "lombardgrid/downloads/lombardgrid_audio.zip"
    own.parent.mkdir(parents=True)
    own.write_bytes(b"half")
    with pytest.raises(InputError, match="Delete it"):
        server.download(tmp_path)
    assert (own.read_bytes(), server.requests) == (b"half", [])


def test_nothing_is_unpacked_outside_the_corpus(server, tmp_path):
    names = ["../../audio/a.wav", f"{tmp_path}/audio/b.wav", "lombardgrid/audio/../../../c.wav"]
    server.offer(dict.fromkeys([*names, "__MACOSX/lombardgrid/audio/._a.wav"], b"x"))
    folder = server.download(tmp_path / "deep/root")
    assert set(tmp_path.rglob("*.wav")) == {folder / "audio/a.wav", folder / "audio/b.wav"}


@pytest.mark.parametrize("members", [{"readme": b"x"}, {"audio/a.wav": bytes(10**6)}], ids=range(2))
def test_an_archive_of_something_else_is_refused(server, tmp_path, members):
    server.offer(members)
    with pytest.raises(InputError, match="does not hold"):
        server.download(tmp_path)


def test_a_missing_file_names_its_address(server, tmp_path):
    server.archive = replace(server.archive, part="json")
    with pytest.raises(InputError, match=r"lombardgrid_json\.zip.*404"):
        server.download(tmp_path)


def test_real_speech_is_never_mixed_into_a_synthetic_tree(server, tmp_path):
    (tmp_path / "SYNTHETIC.txt").touch()
    with pytest.raises(InputError, match="synthetic"):
        server.download(tmp_path)
    assert server.requests == []
