"""Serves exp(-sharpness r^2) without serve.h. docs/guide/serve.md describes the stream."""

import math
import struct

with open(3, "rb") as requests, open(4, "wb") as answers:
    answers.write(b"points1\n")
    answers.flush()
    while head := requests.read(16):
        number, size = struct.unpack("<2q", head)
        body = requests.read(size)
        count, axes, parameters, _outputs = struct.unpack_from("<4q", body)
        (sharpness,) = struct.unpack_from(f"<{parameters}d", body, 32)
        x = struct.unpack_from(f"<{count * axes}d", body, 32 + 8 * parameters)
        points = (x[i * axes : (i + 1) * axes] for i in range(count))
        out = [math.exp(-sharpness * sum(c * c for c in point)) for point in points]
        answers.write(struct.pack(f"<2q{count}d", number, 8 * count, *out))
        answers.flush()
