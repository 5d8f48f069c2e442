#!/usr/bin/env python3
"""Whether input past each limit is refused within 2 s, with 1 GB of address space.

Each case writes its input, runs the program on it, and expects status 2 and a message that holds
the limit. docs/limits.md lists the limits. Large files are sparse or compressed.
"""

import argparse
import gzip
import os
import resource
import struct
import subprocess
import time
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import Covey, execute, judge, make_parser

MOST_SECONDS = 2
ADDRESS_SPACE = 10**9
MIB, GIB = 1 << 20, 1 << 30
SIDE = 40_000  # of a picture with too many pixels
DEEP = 1_000_000  # levels of nesting

Words = list[str]


@dataclass(frozen=True)
class Case:
    name: str
    expected: str  # in the message
    make: Callable[[], Words]  # writes the input in the current folder, and gives the arguments


def write(name: str, content: bytes | str, size: int = 0) -> str:
    """With `size`, a hole pads the file to that length."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if size:
        os.truncate(path, size)
    return name


def bomb(start: bytes, piece: bytes, size: int) -> bytes:
    """Gzip members that unpack to `start`, and then to `size` bytes of `piece` over and over."""
    block = piece * (4 * MIB // len(piece))
    return gzip.compress(start) + gzip.compress(block) * (size // len(block))


def train(model: str, data: str, *settings: str) -> Words:
    words = [word for setting in settings for word in ("--set", setting)]
    return ["train", model, "--train", data, *words, "--threads", "1", "--device", "cpu"]


def on_sequences(model: str, *settings: str) -> Words:
    rows = "".join(f"{'ACGT'[i % 4]}CGTACGTACGTACGTACGTACGTACGTAC\t{i % 2}\n" for i in range(200))
    return train(model, write("small.tsv", rows), *settings)


def on_spec(text: str, *settings: str) -> Words:
    return on_sequences(write("spec.toml", text), *settings)


def on_picture(name: str, content: bytes, size: int = 0) -> Words:
    return train("dncnn", write(name, content, size))


def on_boxes(name: str, text: str | bytes) -> Words:
    write("set/images/a.png", png(8, 8))
    write(f"set/{name}", text)
    return train("yolo", "set")


def on_weights(name: str, content: bytes, size: int = 0) -> Words:
    model = "dncnn" if name.endswith(".safetensors") else "deepbind"
    return ["import", model, write(name, content, size), "--out", "out.covey"]


def png(width: int, height: int) -> bytes:
    """Gray, with the pixels of 8 x 8."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIB4x", width, height, 8)
    pixels = b"IDAT" + zlib.compress(bytes(9 * 8))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def jpeg(side: int, scans: int) -> bytes:
    """Progressive and gray. Each scan has the data for one block."""

    def segment(marker: int, data: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC4, b"\0\1" + bytes(16))
    frame = segment(0xC2, struct.pack(">BHH4B", 8, side, side, 1, 1, 0x11, 0))
    scan = segment(0xDA, bytes([1, 1, 0, 0, 0, 0])) + b"\x7f"
    return b"\xff\xd8" + tables + frame + scan * scans + b"\xff\xd9"


def bmp(side: int) -> bytes:
    return b"BM" + struct.pack("<8xIIiiHH24x", 54, 40, side, side, 1, 24)


def tiff(name: str, pixel_bytes: int, tags: dict[int, int]) -> Words:
    """One strip of zeros, and then the directory."""
    tags = {258: 8, 262: 1, 273: 8, 279: pixel_bytes} | tags
    write(name, b"II*\0" + struct.pack("<I", 8 + pixel_bytes), 8 + pixel_bytes)
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items())]
    with Path(name).open("ab") as file:
        file.write(struct.pack("<H", len(tags)) + b"".join(entries) + bytes(4))
    return train("dncnn", name)


def npy(shape: tuple[int, ...]) -> bytes:
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def npz(content: bytes, count: int = 1) -> Words:
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"arr_{number}.npy", content)
    return train("convnet", "a.npz")


def sized(header: bytes) -> bytes:
    return struct.pack("<Q", len(header)) + header


def grid(*keys: str) -> list[str]:
    return [f"optimizer.{key}={{grid={[i / 1000 for i in range(1000)]}}}" for key in keys]


def text_cases() -> list[Case]:
    def packed(model: str, start: bytes, piece: bytes) -> Callable[[], Words]:
        return lambda: train(model, write("a.gz", bomb(start, piece, 8 * GIB)))

    return [
        Case("line", "256 MiB", lambda: train("deepbind", write("a.txt", b"A" * 300 * MIB))),
        Case("cells", "limit", lambda: train("sequential", write("a.csv", b"1," * 20 * MIB))),
        Case("gzip, one line", "limit", packed("deepbind", b">a\n", b"A")),
        Case("gzip, FASTA", "limit", packed("deepbind", b">a\n", b"A" * 63 + b"\n")),
        Case("gzip, empty lines", "limit", packed("deepbind", b"ACGTACGT\n", b"\n")),
        Case("gzip, numbers", "limit", packed("sequential", b"a,y\n", b"1,0\n")),
        Case(
            "peaks' bases",
            "limit",
            lambda: train(
                "deepbind",
                write("a.bed", "chr1\t5\t9\n" * 5000),
                "data.genome=" + write("genome.fa", ">chr1\nACGTACGTACGT\n"),
                "data.peak_width=1000000",
            ),
        ),
    ]


def image_cases() -> list[Case]:
    pixels = "limit is 268435456"
    bands = {256: 16_000, 257: 16_000, 258: 1, 259: 4, 277: 64}
    return [
        Case("pixels, PNG", pixels, lambda: on_picture("a.png", png(SIDE, SIDE), 2 * GIB)),
        Case("pixels, JPEG", pixels, lambda: on_picture("a.jpg", jpeg(SIDE, 1), 2 * GIB)),
        Case("pixels, BMP", pixels, lambda: on_picture("a.bmp", bmp(SIDE), 54 + 3 * SIDE**2)),
        Case("pixels, TIFF", pixels, lambda: tiff("a.tif", SIDE**2, {256: SIDE, 257: SIDE})),
        Case("samples, TIFF", "limit is 4 GiB", lambda: tiff("a.tif", 40_000, bands)),
        Case("image file", "limit of 8 GiB", lambda: on_picture("a.png", png(8, 8), 9 * GIB)),
        Case("JPEG scans", "limit of 500", lambda: on_picture("a.jpg", jpeg(8, 100_000))),
        Case("PNG bomb", "cannot hold", lambda: on_picture("a.png", png(16_000, 16_000))),
    ]


def array_cases() -> list[Case]:
    huge = npy((10**6, 1000, 1000))
    header = b"\x93NUMPY\2\0" + struct.pack("<I", 2 * GIB)

    def packed(start: bytes) -> Callable[[], Words]:
        return lambda: train("convnet", write("x.npy.gz", bomb(start, b"\0", 8 * GIB)))

    return [
        Case("header, .npy", "limit is 32768", packed(header)),
        Case("unpacked, .npy.gz", "limit is 256 GiB", packed(huge)),
        Case("unpacked, .npz", "limit is 256 GiB", lambda: npz(huge + bytes(64 * MIB))),
        Case("unpacked, beyond the shape", "more follow", packed(npy((2, 8, 8)))),
        Case("arrays of a .npz", "limit of 1000", lambda: npz(npy((1, 1, 1)) + bytes(4), 20_000)),
    ]


def model_cases() -> list[Case]:
    deep = b'{"a":' + b"[" * DEEP
    preamble = b"\x89COVEY\r\n" + struct.pack("<II8x", 1, 3 * GIB)
    return [
        Case(
            "header, safetensors",
            "limit is 16 MiB",
            lambda: on_weights("a.safetensors", struct.pack("<Q", 2 * GIB) + b"{", 3 * GIB),
        ),
        Case("nesting, safetensors", "of 64", lambda: on_weights("a.safetensors", sized(deep))),
        Case("header, .covey", "limit", lambda: ["inspect", write("a.covey", preamble, 4 * GIB)]),
        Case(
            "released DeepBind model",
            "limit of 16 MiB",
            lambda: on_weights("a.txt", b"# deepbind 0.1\n", 4 * GIB),
        ),
    ]


def box_cases() -> list[Case]:
    coco = '{"images": [], "annotations": ' + "[" * DEEP
    voc = "Annotations/a.xml"
    return [
        Case("nesting, COCO", "limit", lambda: on_boxes("train.json", coco)),
        Case("nesting, YAML", "limit", lambda: on_boxes("data.yaml", "names: " + "[" * DEEP)),
        Case("nesting, XML", "limit", lambda: on_boxes(voc, "<a>" * DEEP + "</a>" * DEEP)),
        Case("size, YAML", "limit", lambda: on_boxes("data.yaml", "names:\n" + "- a\n" * 9 * MIB)),
        Case("size, XML", "limit", lambda: on_boxes(voc, "<annotation>\n" + "<a/>\n" * 9 * MIB)),
    ]


def spec_cases() -> list[Case]:
    def setting(model: str, *settings: str) -> Callable[[], Words]:
        return lambda: on_sequences(model, *settings)

    def layers(text: str, *settings: str) -> Callable[[], Words]:
        return lambda: on_spec(f'[model]\nname = "sequential"\nlayers = {text}\n', *settings)

    members = "1000000"
    most = ["sweep.trials=1000000", "sweep.folds=100", "sweep.seeds=1000000"]
    return [
        Case("size, spec", "16 MiB", lambda: on_spec("a = [\n" + "1, 1, 1, 1,\n" * 9 * MIB)),
        Case("key", "limit of 1000", lambda: on_spec("a" * 8 * MIB + " = 1")),
        Case("nesting, TOML lists", "limit is 64", lambda: on_spec("a = " + "[" * DEEP)),
        Case("nesting, TOML keys", "limit is 64", lambda: on_spec('",".' * DEEP + "a = 1")),
        Case("nesting, --set", "limit is 64", setting("deepbind", "seed=" + "[" * 100_000)),
        Case("nesting, layers", "another block", layers('[[["relu"]]]')),
        Case("layers", "limit is 10000", layers(str([["relu"] * 1000]), "model.depth=1000")),
        Case("a layer's text", "limit of 1000", layers(str(["x" * MIB]))),
        Case("a layer's size", "16777216", layers('["flatten", "dense(1e12)", "dense"]')),
        Case("a tensor's size", "shape", layers('["conv(16777216, 16777216)", "flatten"]')),
        Case("memory", "memory", layers('["flatten", "dense(1e6)", "dense(1e6)", "dense"]')),
        Case("members", members, setting("deepbind", *most)),
        Case("members, grid", members, setting("sequential", *grid("lr", "l1", "clip", "beta1"))),
        Case(
            "members, refits",
            members,
            setting("deepbind", "sweep.trials=1000000", "sweep.folds=1", "sweep.refits=1000"),
        ),
    ]


def limit_process() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (5 * MOST_SECONDS, 5 * MOST_SECONDS))


def is_refused(program: Path, case: Case) -> bool:
    command = [str(program), *case.make()]
    start, before = time.perf_counter(), os.times()
    result = subprocess.run(command, capture_output=True, preexec_fn=limit_process, check=False)
    seconds, after = time.perf_counter() - start, os.times()
    cpu_seconds = sum(after[2:4]) - sum(before[2:4])
    message = " ".join(result.stderr.decode(errors="replace").rpartition("error:")[2].split())
    message = message.replace(f"{Path.cwd()}/", "")
    met = result.returncode == 2 and seconds <= MOST_SECONDS and case.expected in message
    print(
        f"{'met   ' if met else 'MISSED'}  {case.name}: status {result.returncode} in "
        f"{seconds:.2f} s ({cpu_seconds:.2f} s of CPU)\n        {message[:300]}",
        flush=True,
    )
    return met


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    cases = text_cases() + image_cases() + array_cases() + model_cases() + box_cases()
    cases = [case for case in cases + spec_cases() if args.only in case.name]
    refused = 0
    for number, case in enumerate(cases):
        folder = covey.folder / str(number)
        folder.mkdir(exist_ok=True)
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        refused += is_refused(covey.program, case)
    print()
    return judge({f"{refused} of {len(cases)} are refused in time": 0 < refused == len(cases)})


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases whose name has TEXT")
    execute(parser, measure)
