"""The stream of a program that serves, as docs/guide/serve.md has it."""

import os
import struct
from collections.abc import Callable

HEAD = struct.Struct("<2q")
REQUESTS, ANSWERS = 3, 4


def serve(greeting: bytes, answer_to: Callable[[bytes], bytes]) -> None:
    # A solver that the function starts must not keep the stream open, or write to it.
    for descriptor in REQUESTS, ANSWERS:
        os.set_inheritable(descriptor, False)
    with open(REQUESTS, "rb", buffering=1 << 16) as requests, open(ANSWERS, "wb") as answers:
        answers.write(greeting)
        answers.flush()
        while head := requests.read(HEAD.size):
            number, size = HEAD.unpack(head)
            answer = answer_to(requests.read(size))
            answers.write(HEAD.pack(number, len(answer)))
            answers.write(answer)
            answers.flush()
    # Nothing is left to save, and a thread that the function has started must not keep us.
    os._exit(0)
