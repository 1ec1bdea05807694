"""One case in the disk cache: a preamble, a JSON header, and the bytes of the arrays."""

import json
import mmap
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from voxaug._loader.values import ALIGNMENT, Encoder, Sample, decode

VERSION = 1

_MAGIC = b"VXCACHE\0"
_PREAMBLE = struct.Struct("<8sIIQQ")
"""The magic, the version, the CRC-32 of all that follows, and the sizes of header and payload."""

_CHUNK = 1 << 20


class UnusableError(Exception):
    """The entry is absent, damaged, stale or of another version."""


def write(file: BinaryIO, sample: Sample, stamp: str) -> None:
    encode = Encoder()
    header = json.dumps({"stamp": stamp, "sample": encode(sample)}).encode()
    header += b" " * (-(_PREAMBLE.size + len(header)) % ALIGNMENT)

    def pieces() -> Iterator[Any]:
        yield header
        for _, block in encode.blocks:
            yield block
            yield bytes(-len(block) % ALIGNMENT)

    checksum = 0
    for piece in pieces():
        checksum = zlib.crc32(piece, checksum)
    file.write(_PREAMBLE.pack(_MAGIC, VERSION, checksum, len(header), encode.size))
    for piece in pieces():
        file.write(piece)


def read(path: Path, stamp: str, *, mapped: bool, verified: bool) -> Sample:
    """The sample, in memory or as views of the file. Changing those does not change the file.

    Args:
        verified: whether to read all of it, and compare the checksum.
    """
    with _opened(path) as file:
        return _read(file, stamp, mapped=mapped, verified=verified)


def stamp_in(path: Path) -> str:
    with _opened(path) as file:
        return str(json.loads(_read_header(file)[0])["stamp"])


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except MemoryError:
        raise
    except Exception as error:  # A wrong header can fail in any of the constructors that it names.
        raise UnusableError(str(error)) from error


def _read_header(file: BinaryIO) -> tuple[bytes, int, int]:
    """Its text, the checksum and the size of the payload."""
    magic, version, checksum, header_size, payload_size = _PREAMBLE.unpack(
        file.read(_PREAMBLE.size)
    )
    size = _PREAMBLE.size + header_size + payload_size
    if (magic, version, size) != (_MAGIC, VERSION, os.fstat(file.fileno()).st_size):
        raise UnusableError("it is cut short, or no entry of this version")
    return file.read(header_size), checksum, payload_size


def _read(file: BinaryIO, stamp: str, *, mapped: bool, verified: bool) -> Sample:
    text, checksum, payload_size = _read_header(file)
    start = file.tell()
    header = json.loads(text)
    if header["stamp"] != stamp:
        raise UnusableError("its sources have changed")
    if mapped:
        payload: Any = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))[start:]
        # Reading through the map would keep every page in this process.
        chunks: Any = iter(lambda: file.read(_CHUNK), b"")
    else:
        payload = bytearray(payload_size)
        file.readinto(payload)  # type: ignore[attr-defined]
        chunks = [payload]
    if verified:
        found = zlib.crc32(text)
        for chunk in chunks:
            found = zlib.crc32(chunk, found)
        if found != checksum:
            raise UnusableError("it fails its checksum")
    return dict(decode(header["sample"], payload))
