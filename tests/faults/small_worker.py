"""A worker that knows only docs/internals/protocol.md: small_worker.py TOKEN.

Its device has the tag `python`. For each item it takes the byte at that place in the job's file
`data`, and a range's result is the batch's payload followed by those bytes.
"""

import base64
import hashlib
import secrets
import sys
import time
from typing import Any

import msgpack  # type: ignore[import-not-found]
import zmq  # type: ignore[import-not-found]
from zmq.utils import z85  # type: ignore[import-not-found]

VERSION = 2
CHUNK = 256 * 1024
DEVICE = "interpreter"
CHANNELS = {"job_loaded": "results", "lease_done": "results", "file_wanted": "files"}

Fields = dict[str, Any]


class SessionOver(Exception):
    pass


class Connection:
    """To the control port (0) or the files port (2)."""

    def __init__(self, token: str, port_offset: int) -> None:
        body, checksum = token.rsplit(":", 1)
        if hashlib.blake2b(body.encode(), digest_size=32).hexdigest()[:8] != checksum:
            sys.exit("the token is damaged")
        host, port, keys = body.split(":", 2)[2].rsplit(":", 2)
        raw = base64.urlsafe_b64decode(keys + "==")
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.ipv6 = host.startswith("[")
        self.socket.curve_serverkey = raw[:32]
        self.socket.curve_secretkey = raw[32:]
        self.socket.curve_publickey = zmq.curve_public(z85.encode(raw[32:]))
        self.socket.connect(f"tcp://{host}:{int(port) + port_offset}")
        self.parts = b""

    def send(self, kind: str, **fields: Any) -> None:
        whole = msgpack.packb([VERSION, kind, CHANNELS.get(kind, "control"), fields])
        if len(whole) <= 2 * CHUNK:
            self.socket.send(whole)
            return
        for at in range(0, len(whole), CHUNK):
            part = {"bytes": whole[at : at + CHUNK], "last": at + CHUNK >= len(whole)}
            self.send("part", **part, stream=0, compressed=False, abandoned=False)

    def receive(self) -> tuple[str, Fields]:
        version, kind, _, fields = msgpack.unpackb(self.socket.recv())
        if version != VERSION:
            sys.exit(f"the broker speaks protocol {version}, and this worker {VERSION}")
        if kind == "part":
            self.parts += fields["bytes"]
            if fields["last"]:
                _, kind, _, fields = msgpack.unpackb(self.parts)
                self.parts = b""
        return kind, fields


class Session:
    def __init__(self, token: str, instance: int) -> None:
        self.token = token
        self.control = Connection(token, 0)
        self.heartbeat: float | None = None
        self.timeout = 4.0
        self.data: dict[int, bytes] = {}
        self.payloads: dict[tuple[int, int], bytes] = {}
        greeting = {"role": "worker", "instance": instance, "name": "small", "host": ""}
        self.control.send("hello", **greeting, dedicated=True, streams=False)

    def run(self) -> None:
        heard = spoke = time.monotonic()
        while time.monotonic() - heard < self.timeout:
            if self.heartbeat is not None and time.monotonic() - spoke >= self.heartbeat:
                self.control.send("heartbeat", load=0)
                spoke = time.monotonic()
            if self.control.socket.poll(50):
                self.handle(*self.control.receive())
                heard = time.monotonic()

    def handle(self, kind: str, fields: Fields) -> None:
        job: int = fields.get("job", 0)
        if kind == "welcome":
            self.heartbeat = fields["heartbeat_ms"] / 1000
            self.timeout = fields["timeout_ms"] / 1000
            self.control.send("add_device", device=DEVICE, name="", tags=["python"], threads=1)
        elif kind == "load_job":
            (file,) = (file for file in fields["files"] if file["name"] == "data")
            self.data[job] = self.fetch(job, file)
            self.control.send("job_loaded", job=job, device=DEVICE)
        elif kind == "open_batch":
            self.payloads[job, fields["batch"]] = fields["payload"]
        elif kind == "lease":
            start = time.monotonic()
            payload = self.payloads.get((job, fields["batch"]), b"")
            result = payload + self.data[job][slice(*fields["range"])]
            seconds = time.monotonic() - start
            answer = {"job": job, "lease": fields["lease"], "device": DEVICE, "result": result}
            times = {"seconds": seconds, "loading_seconds": 0}
            self.control.send("lease_done", **answer, **times, items_left=0)
        elif kind == "close_batch":
            self.payloads.pop((job, fields["batch"]), None)
        elif kind == "close_job":
            self.data.pop(job, None)
            self.payloads = {key: value for key, value in self.payloads.items() if key[0] != job}
        elif kind == "rejoin":
            raise SessionOver
        elif kind == "refusal":
            sys.exit(fields["reason"])

    def fetch(self, job: int, file: Fields) -> bytes:
        files = Connection(self.token, 2)
        content = b""
        while len(content) < file["size"]:
            files.send(
                "file_wanted", job=job, hash=file["hash"], offset=len(content), compress=False
            )
            if not files.socket.poll(3000):
                raise SessionOver
            content += files.receive()[1]["bytes"]
            self.control.send("heartbeat", load=0)
        if hashlib.blake2b(content, digest_size=32).hexdigest() != file["hash"]:
            sys.exit("a file is damaged")
        return content


def main(token: str) -> None:
    instance = secrets.randbits(64)
    while True:
        session = Session(token, instance)
        try:
            session.run()
        except SessionOver:
            pass
        finally:
            session.control.socket.close()


if __name__ == "__main__":
    main(sys.argv[1])
