"""PNG files by the specification alone, so that libpng is not checked against itself."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
PALETTE = 3
# Adam7: the first row and column of each pass, and its steps down and across.
PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
PASSES += [(1, 0, 2, 1)]


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def pack_row(row, depth):
    if depth >= 8:
        return row.astype(f">u{depth // 8}").tobytes()
    return np.packbits(np.unpackbits(np.uint8(row).reshape(-1, 1), axis=1)[:, -depth:]).tobytes()


def encode(pixels, depth=8, interlaced=False, **chunks):
    kind = PALETTE if "PLTE" in chunks else COLOUR_TYPES[np.atleast_3d(pixels).shape[2]]
    header = struct.pack(">IIBBBBB", *pixels.shape[1::-1], depth, kind, 0, 0, interlaced)
    passes = PASSES if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in pixels[y::down, x::across] if row.size]
    data = zlib.compress(b"".join(b"\0" + pack_row(row, depth) for row in rows))
    parts = {"IHDR": header, **chunks, "IDAT": data, "IEND": b""}
    return SIGNATURE + b"".join(chunk(name.encode(), part) for name, part in parts.items())


def predict(method, left, above, corner):
    nearest = min(left, above, corner, key=lambda value: abs(left + above - corner - value))
    return [0, left, above, (left + above) // 2, nearest][method]


def decode(file):
    """Of 8 or 16 bits, without a palette or interlacing."""
    width, height, depth, kind = struct.unpack(">IIBB", file[16:26])
    channels = next(count for count, each in COLOUR_TYPES.items() if each == kind)
    step = channels * depth // 8
    data, offset = b"", len(SIGNATURE)
    while offset < len(file):
        size, name = struct.unpack_from(">I4s", file, offset)
        data += file[offset + 8 : offset + 8 + size] if name == b"IDAT" else b""
        offset += size + 12
    rows = [[0] * (width + 1) * step]
    for method, *line in (
        np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, -1).tolist()
    ):
        row = [0] * step
        for at, byte in enumerate(line):
            row.append((byte + predict(method, row[at], rows[-1][at + step], rows[-1][at])) % 256)
        rows.append(row)
    levels = np.frombuffer(np.uint8(rows)[1:, step:].tobytes(), f">u{depth // 8}")
    shape = (height, width, channels)[: 2 + (channels > 1)]
    return levels.astype(f"u{depth // 8}").reshape(shape)
