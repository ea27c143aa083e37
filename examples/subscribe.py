"""Prints every worker's load as it changes: DICEMILL_FARM=TOKEN python3 subscribe.py"""

import base64
import os

import msgpack  # type: ignore[import-not-found]
import zmq  # type: ignore[import-not-found]
from zmq.utils import z85  # type: ignore[import-not-found]

host, port, keys, _ = os.environ["DICEMILL_FARM"].split(":", 2)[2].rsplit(":", 3)
raw = base64.urlsafe_b64decode(keys + "==")
socket = zmq.Context().socket(zmq.SUB)
socket.curve_serverkey, socket.curve_secretkey = raw[:32], raw[32:]
socket.curve_publickey, socket.ipv6 = zmq.curve_public(z85.encode(raw[32:])), ":" in host
socket.connect(f"tcp://{host}:{int(port) + 1}")
socket.subscribe("load")
while True:
    *_, farm = msgpack.unpackb(socket.recv_multipart()[1], unicode_errors="replace")
    print({w["name"]: (w["own_load"], w["foreign_load"]) for w in farm["workers"]}, flush=True)
