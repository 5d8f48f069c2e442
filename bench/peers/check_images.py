#!/usr/bin/env python3
"""Checks covey's image readers, writers and resizing against outside ones.

build/tests/dump-image decodes each file. Pillow is the outside reader, except where it would lose
depth: pypng reads 16-bit PNG, and tifffile reads TIFF of more than 8 bits. The files are those of
pngsuite/ and odd-images/ under --data, if they are there, and variants that are written here.

Pixels must be equal, except in resizing: Pillow rounds between its two passes, so 1 of 255 is
allowed there.
"""

import argparse
import io
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import png
import tifffile
from PIL import Image, ImageOps

Pixels = Any  # a NumPy array: [height, width, channels]
ROOT = Path(__file__).resolve().parents[2]
HEIGHT, WIDTH = 37, 53  # no multiple of a byte, a JPEG block or a tile


def decode(program: Path, files: list[Path], *arguments: str) -> list[Pixels | str]:
    """covey's pixels for each file, or its refusal."""
    names = "".join(f"{file}\n" for file in files).encode()
    done = subprocess.run([program, *arguments], input=names, capture_output=True, check=True)
    if done.stderr:
        sys.exit(f"the library printed: {done.stderr.decode()}")
    stream = io.BytesIO(done.stdout)
    results: list[Pixels | str] = []
    while line := stream.readline().decode().strip():
        if line.startswith("refused"):
            results.append(line)
            continue
        height, width, channels, depth = map(int, line.split())
        raw = stream.read(height * width * channels * depth)
        samples = np.frombuffer(raw, {1: "u1", 2: "u2", 4: "f4"}[depth])
        results.append(samples.reshape(height, width, channels))
    return results


def read_with_pypng(file: Path) -> Pixels:
    width, height, rows, info = png.Reader(bytes=file.read_bytes()).read()
    pixels = np.array(list(rows)).reshape(height, width, -1)
    scale, kind = (
        (1, "u2") if info["bitdepth"] == 16 else (255 // (2 ** info["bitdepth"] - 1), "u1")
    )
    if "transparent" not in info:
        return (pixels * scale).astype(kind)
    alpha = (pixels != info["transparent"]).any(axis=2) * np.iinfo(kind).max
    return np.dstack([pixels * scale, alpha]).astype(kind)


def read_with_tifffile(page: Any) -> Pixels:
    pixels = np.atleast_3d(page.asarray())
    if page.axes.startswith("S"):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype != np.uint16:
        return pixels.astype("f4")
    white = 2**page.bitspersample - 1
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        pixels = white - pixels
    return np.rint(pixels * (65535 / white)).astype("u2")


def read_outside(file: Path) -> Pixels:
    start = file.read_bytes()[:32]
    if start.startswith((b"II", b"MM")):
        with tifffile.TiffFile(file) as tiff:
            if tiff.pages[0].bitspersample > 8 or tiff.pages[0].dtype.kind == "i":
                return read_with_tifffile(tiff.pages[0])
    if start.startswith(b"\x89PNG") and start[24] == 16:
        return read_with_pypng(file)
    with file.open("rb") as stream, Image.open(stream) as stored:
        image = ImageOps.exif_transpose(stored)
        gray = image.mode in ("1", "L", "LA")
        if gray and "transparency" in image.info:  # Pillow does not scale that value to 8 bits
            return read_with_pypng(file)
        if stored.format == "BMP" and image.mode == "P":
            gray = not np.ptp(np.reshape(image.getpalette(), (-1, 3)), axis=1).any()
        mode = ("L" if gray else "RGB") + ("A" if image.has_transparency_data else "")
        return np.atleast_3d(np.asarray(image.convert(mode)))


def noise(channels: int, kind: str = "u1", most: int | None = None) -> Pixels:
    random = np.random.default_rng(channels)
    shape = (HEIGHT, WIDTH, channels)
    if kind.startswith("f"):
        return random.normal(size=shape).astype(kind).squeeze()
    limits = np.iinfo(kind)
    return random.integers(limits.min, most or limits.max, shape, kind, endpoint=True).squeeze()


def write_with_pillow(folder: Path) -> None:
    colour = Image.fromarray(noise(3))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        for suffix in ("jpg", "png", "tif"):
            colour.save(folder / f"orientation-{orientation}.{suffix}", exif=exif)
    for suffix, modes in {
        "tif": "1 L LA P RGB RGBA RGBX CMYK YCbCr",
        "bmp": "1 L P RGB RGBA",
        "jpg": "L CMYK",
    }.items():
        for mode in modes.split():
            source = Image.fromarray(noise(4)) if "A" in mode else colour
            options = {"compression": "tiff_lzw"} if suffix == "tif" else {}
            source.convert(mode).save(folder / f"{mode}.{suffix}", **options)
    for compression in ("packbits", "jpeg", "tiff_adobe_deflate"):
        colour.save(folder / f"{compression}.tif", compression=compression)
    colour.convert("1").save(folder / "fax.tif", compression="group3")
    colour.save(folder / "progressive.jpg", progressive=True)
    colour.save(folder / "restarts.jpg", restart_marker_blocks=2, subsampling="4:2:2")
    colour.save(folder / "png-in-disguise.jpg", format="PNG")


def write_with_tifffile(folder: Path) -> None:
    def write(name: str, pixels: Pixels, **options: Any) -> None:
        if options.get("planarconfig") == "separate":
            pixels = pixels.transpose(2, 0, 1)
        tifffile.imwrite(folder / f"{name}.tif", pixels, **options)

    layouts: dict[str, dict[str, Any]] = {
        "strips": {"rowsperstrip": 5},
        "planar": {"planarconfig": "separate", "rowsperstrip": 8},
        "tiled": {"tile": (16, 32), "compression": "zlib", "predictor": True},
        "tiled-planar": {"tile": (16, 16), "planarconfig": "separate", "compression": "lzw"},
        "big-endian": {"byteorder": ">"},
        "bigtiff": {"bigtiff": True},
    }
    for name, layout in layouts.items():
        for kind in ("u1", "u2", "f4"):
            write(f"{name}-{kind}", noise(3, kind), photometric="rgb", **layout)
    for kind in ("i1", "i2", "i4", "u4", "f2", "f8"):
        write(kind, noise(1, kind))
        write(f"{kind}-big-endian", noise(1, kind), byteorder=">")
    for bits in (2, 4, 10, 12):
        write(f"{bits}-bit", noise(1, "u1" if bits < 8 else "u2", 2**bits - 1), bitspersample=bits)
    for kind in ("u1", "u2"):
        write(f"min-is-white-{kind}", noise(1, kind), photometric="miniswhite")
    write("alpha-u2", noise(4, "u2"), photometric="rgb", extrasamples=["unassalpha"])
    write("extras", noise(5), photometric="rgb", extrasamples=["unspecified"] * 2)
    write("three-bands", noise(3, "u2"), photometric="minisblack", planarconfig="contig")
    write("ycbcr-jpeg", noise(3), photometric="rgb", compression="jpeg", rowsperstrip=16)
    write("ycbcr-jpeg-tiled", noise(3), photometric="rgb", compression="jpeg", tile=(32, 32))


def write_bitmaps(folder: Path) -> None:
    """The kinds of BMP that Pillow reads but does not write."""

    def write(name: str, header: bytes, table: bytes, pixels: bytes) -> None:
        start = 14 + len(header) + len(table)
        opening = struct.pack("<2sIII", b"BM", start + len(pixels), 0, start)
        (folder / f"{name}.bmp").write_bytes(opening + header + table + pixels)

    def info(size: int, bits: int, coding: int, *masks: int) -> bytes:
        fields = struct.pack("<IiiHHI20x", size, WIDTH, HEIGHT, 1, bits, coding)
        return (fields + struct.pack(f"<{len(masks)}I", *masks)).ljust(size, b"\0")

    def rows(bits: int) -> bytes:
        return data[: HEIGHT * ((WIDTH * bits + 31) // 32 * 4)]

    data: bytes = noise(4).tobytes()
    write("os2", struct.pack("<IHHHH", 12, WIDTH, HEIGHT, 1, 8), data[:768], rows(8))
    write("os2-2", info(64, 24, 0), b"", rows(24))
    write("555", info(40, 16, 0), b"", rows(16))
    write("565", info(40, 16, 3, 0xF800, 0x7E0, 0x1F), b"", rows(16))
    write("v4-alpha", info(108, 32, 3, 0xFF0000, 0xFF00, 0xFF, 0xFF000000), b"", rows(32))
    write("v5-fields", info(124, 32, 3, 0xFF000000, 0xFF0000, 0xFF00), b"", rows(32))
    write("v5-palette", info(124, 4, 0), data[:64], rows(4))
    # In each row: a run, 10 pixels as they are with a byte of padding, and the row's end.
    runs = (bytes([WIDTH - 10, data[y], 0, 10, *data[y : y + 5], 0, 0, 0]) for y in range(HEIGHT))
    write("rle4", info(40, 4, 2), data[:64], b"".join(runs) + b"\0\1")


def compare(
    title: str,
    files: list[Path],
    results: list[Pixels | str],
    outside: Callable[[Path], Pixels],
    allowed: int = 0,
) -> bool:
    """Prints how many files are exactly equal, and a line for each of the others."""
    equal, passed, notes = 0, bool(files), []
    for file, ours in zip(files, results, strict=True):
        theirs = outside(file)
        difference = np.inf
        if isinstance(ours, str):
            note = ours
        elif (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            note = f"{ours.dtype} {ours.shape}, but outside {theirs.dtype} {theirs.shape}"
        else:
            difference = np.abs(ours.astype("f8") - theirs).max()
            note = f"differs by at most {difference:g}"
        if difference == 0:
            equal += 1
        else:
            notes.append(f"  {file.name}: {note}")
        passed = passed and bool(difference <= allowed)
    print(f"{title}: {equal} of {len(files)} exactly equal", *notes, sep="\n")
    return passed


def check_writing(program: Path, files: list[Path], suffix: str) -> bool:
    results = decode(program, files, suffix)
    copies = [file.with_name(file.name + suffix) for file in files]
    return compare(f"written as {suffix}", copies, results, read_outside)


def check_resizing(program: Path, files: list[Path], height: int, width: int) -> bool:
    def resize(file: Path) -> Pixels:
        image = Image.fromarray(read_outside(file).squeeze())
        return np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))

    results = decode(program, files, str(height), str(width))
    return compare(f"resized to {width} x {height}", files, results, resize, allowed=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--program", type=Path, default=ROOT / "build/tests/dump-image")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("COVEY_DATA", ROOT.parent / "shared/data")
    )
    arguments = parser.parse_args()
    program = arguments.program

    def check_reading(title: str, folder: Path) -> bool:
        files = sorted(f for f in folder.iterdir() if not f.name.startswith("LICENSE"))
        return compare(title, files, decode(program, files), read_outside)

    verdicts = []
    for name in ("pngsuite", "odd-images"):
        if (arguments.data / name).is_dir():
            verdicts.append(check_reading(name, arguments.data / name))
        else:
            print(f"{name}: skipped, since it is not in {arguments.data}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for write in (write_with_pillow, write_with_tifffile, write_bitmaps):
            write(folder)
        verdicts.append(check_reading("variants", folder))
        names = ["L", "LA", "RGB", "RGBA", "min-is-white-u2", "strips-u2", "alpha-u2"]
        whole = [folder / f"{name}.tif" for name in names]
        verdicts.append(check_writing(program, whole, ".png"))
        verdicts.append(check_writing(program, [*whole, folder / "strips-f4.tif"], ".tif"))
        photograph = arguments.data.glob("odd-images/Landscape_1.jpg")
        sources = [folder / "L.tif", folder / "RGB.tif", *photograph]
        for height, width in ((224, 224), (9, 70), (HEIGHT, 20)):
            verdicts.append(check_resizing(program, sources, height, width))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
