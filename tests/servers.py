"""Starts servers on loopback, and stops them again."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(arguments, is_ready, **options):
    process = subprocess.Popen(
        list(map(str, arguments)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )
    try:
        for _ in range(900):
            assert process.poll() is None, f"{arguments[0]} stopped"
            with suppress(Exception):
                is_ready()
                break
            time.sleep(0.2)
        else:
            raise TimeoutError(f"{arguments[0]} did not start")
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def mlflow_server(folder):
    """Yields the address of a tracking server that keeps its runs and artifacts in `folder`."""
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    server = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", "sqlite:///mlflow.db", "--workers", 1]
    with serving(
        [*server, "--host", "127.0.0.1", "--port", port],
        lambda: urllib.request.urlopen(f"{uri}/health", timeout=5).close(),
        cwd=folder,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    ):
        yield uri


@contextmanager
def postgres_server(password):
    """Yields the URL of an empty database."""
    import psycopg

    # PostgreSQL refuses to run as root.
    user, port = {"user": "nobody"} if os.geteuid() == 0 else {}, free_port()
    url = f"postgresql://reviewer:{password}@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, "nobody")
        create = ["initdb", "-D", "data", "-E", "UTF8", "-U", "reviewer", "--pwfile=password", "-A", "scram-sha-256"]
        subprocess.run(create, cwd=folder, check=True, **user)
        arguments = ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with serving(arguments, lambda: psycopg.connect(url).close(), cwd=folder, **user):
            yield url


@contextmanager
def mariadb_server():
    """Yields the URL of an empty database, whose text ignores accents and letter case as MySQL's does by default."""
    import pymysql

    port = free_port()

    def create():
        with pymysql.connect(host="127.0.0.1", port=port) as connection:
            connection.query("CREATE DATABASE reviews CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci")

    with tempfile.TemporaryDirectory() as folder:
        program = [shutil.which("mariadbd") or "/usr/sbin/mariadbd", "--no-defaults", "--skip-grant-tables"]
        places = [f"--datadir={folder}", f"--socket={folder}/socket", "--bind-address=127.0.0.1", f"--port={port}"]
        with serving([*program, *places, *(["--user=root"] if os.geteuid() == 0 else [])], create):
            yield f"mysql+pymysql://reviewer@127.0.0.1:{port}/reviews"


@dataclass
class Reply:
    """This is what a scripted server answers. A `chunked` reply states no length, and a `cut` one ends early."""

    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    chunked: bool = False
    cut: bool = False


@contextmanager
def scripted_server(answer):
    """Yields the address of an HTTP server that sends `answer(request)`. A request also has its `body`."""
    stopped = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(self)
            stopped.wait(reply.delay)
            body, framing = reply.body, {"Content-Length": str(len(reply.body))}
            if reply.chunked:
                pieces = [body[start : start + 100] for start in range(0, len(body), 100)] + [b""]
                body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
                framing = {"Transfer-Encoding": "chunked"}
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in (framing | {"Connection": "close"} | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body[: len(body) // 2] if reply.cut else body)

        do_GET = do_HEAD = do_POST = do_PUT = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            stopped.set()
            server.shutdown()


@contextmanager
def refusing_server():
    """Yields an address that refuses connections. The port stays ours, so that nothing else can be listening there."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def point_s3_at(monkeypatch, endpoint, secret):
    """Gives S3 clients this endpoint and dummy keys, and none of the machine's own settings."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "ENDPOINT_URL": endpoint,
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": secret,
        "DEFAULT_REGION": "us-east-1",
        "CONFIG_FILE": os.path.abspath("aws-config"),
        "SHARED_CREDENTIALS_FILE": os.path.abspath("aws-credentials"),
        "EC2_METADATA_DISABLED": "true",
        # obstore has no switch for its look-up of instance metadata, so that could only ever reach the same server.
        "METADATA_ENDPOINT": endpoint,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
