import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from foldwise.store.settings import Settings
from foldwise.store.storage import Storage


def test_a_write_outlasts_the_odd_500_from_s3(tmp_path, monkeypatch):
    statuses, received = [500, 200], []

    class Bucket(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(statuses.pop(0))
            self.send_header("Content-Length", "0")
            self.send_header("Connection", "close")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "test")
        storage = Storage(Settings(home=tmp_path, storage_url="s3://bucket/blobs"))
        storage.write("blob_1", io.BytesIO(b"table"))
        server.shutdown()
    assert received == [b"table", b"table"]
