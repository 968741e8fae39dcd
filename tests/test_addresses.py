"""No secret of an address reaches an output or an error."""

import gzip
import http.server
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support import FROZEN, cells, command, write_config

from cmx_report.support.addresses import public_address

SECRET = "Sesame42"


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"y,s\n1,0.9\n0,0.1\n"
        self.send_response(404 if "absent" in self.path else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def run(address):
    config = write_config(
        cells(1, 1, 1, 1), title="From ${DATA}", datasets={"test": "${DATA}"}, models=FROZEN, history="h.db"
    )
    return command(
        "run", config, "--out", "out", "--format", "html,csv,md,junit", DATA=address, CMX_REPORT_TRACEBACK="1"
    )


@pytest.mark.slow
@pytest.mark.parametrize("rest", ["/week 12.csv?sig={}", "/ann's.csv?sig={}", "/p.csv?{}", "/p.csv?a=it's b&sig={}"])
def test_a_signed_address_is_read_and_its_secret_goes_nowhere(host, rest):
    done = run(f"http://{host}{rest.format(SECRET)}")
    with closing(sqlite3.connect("h.db")) as database:
        ((recorded,),) = database.execute("SELECT gzipped_json FROM results")
    outputs = [gzip.decompress(recorded), *(path.read_bytes() for path in [*Path("out").iterdir(), Path("h.db")])]
    assert done.returncode == 0 and SECRET not in done.stdout + done.stderr
    assert not any(SECRET.encode() in content for content in outputs)


@pytest.mark.slow
@pytest.mark.parametrize("address", ["http://{0}/absent one.csv?{1}", "http://ann:{1}@{0}/absent.csv"])
def test_an_error_keeps_the_secret(host, address):
    done = run(address.format(host, SECRET))
    assert done.returncode == 2 and SECRET not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("password", ["{0}/{0}", "{0}?{0}", "{0}#{0}"])
def test_a_password_that_breaks_the_address_is_not_repeated(host, password):
    done = run(f"http://ann:{password.format(SECRET)}@{host}/p.csv")
    assert done.returncode == 2 and SECRET not in done.stderr


@pytest.mark.parametrize("address", ["s3://bucket/day=1/part-?.csv", "https://example.org/a b/icon@2x.csv"])
def test_an_address_with_no_secret_is_kept_whole(address):
    assert public_address(address) == address
