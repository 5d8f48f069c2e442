#!/usr/bin/env python3
"""Runs clang-tidy on every source file of a build folder configured without unity builds.

clang-tidy spends several seconds reading the headers of each file, and little on the file
itself. So sources that are compiled alike are included in one file and checked together. If such a
batch draws errors, perhaps only because two files use the same private name, the files that the
errors are in are checked again alone, and that verdict counts.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The first that leaves system headers alone. The earlier ones spend most of their time there.
CLANG_TIDY = "clang-tidy-22"
ERROR = re.compile(r"^(.+?):\d+:\d+: (?:fatal )?error: .*\[(.+)\]$", re.MULTILINE)
# Warnings are the compiler's job. One vector target is enough to read each Highway kernel once.
EXTRA_FLAGS = ["-w", "-ferror-limit=0", "-DHWY_COMPILE_ONLY_STATIC"]


@dataclass(frozen=True)
class Batch:
    sources: list[Path]
    flags: tuple[str, ...]


def read_flags(build: Path) -> dict[Path, tuple[str, ...]]:
    """Each source once. A kernel is read as the C++ that the emulator compiles, not as nvcc's."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        words = shlex.split(entry["command"])
        is_cpp = source.suffix == ".cpp" or (source.suffix == ".cu" and "c++" in words[1:])
        if is_cpp and not source.is_relative_to(build):
            flags[source] = tuple(words[1 : words.index("-o")])
    return flags


def read_batches(build: Path) -> list[Batch]:
    """The build's C++ sources by their compiler flags, the largest batch first."""
    sources: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for source, flags in read_flags(build).items():
        sources[flags].append(source)
    batches = [Batch(sorted(files), flags) for flags, files in sources.items()]
    return sorted(batches, key=lambda batch: -sum(file.stat().st_size for file in batch.sources))


def tidy(source: Path, flags: tuple[str, ...]) -> str:
    """What clang-tidy says against the file, or nothing."""
    command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source)]
    result = subprocess.run(
        [*command, "--", *flags, *EXTRA_FLAGS], capture_output=True, text=True, check=False
    )
    if result.returncode == 0:
        return ""
    return result.stdout or f"{source}: status {result.returncode}\n{result.stderr}"


def suspects(batch: Batch) -> list[Path]:
    """The sources that one pass over the whole batch cannot clear."""
    if len(batch.sources) == 1:
        return batch.sources
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{source}"\n' for source in batch.sources)
        joined.flush()
        complaints = tidy(Path(joined.name), batch.flags)
    if not complaints:
        return []
    named = {Path(file).resolve() for file, _ in ERROR.findall(complaints)}
    # An error in a header may be any source's doing.
    return sorted(named) if named and named <= set(batch.sources) else batch.sources


def check(batch: Batch) -> bool:
    start = time.perf_counter()
    alone = suspects(batch)
    complaints = "".join(tidy(source, batch.flags) for source in alone)
    folder = batch.sources[0].parent.relative_to(ROOT)
    seconds = time.perf_counter() - start
    summary = f"{folder}: {len(batch.sources)} files, {len(alone)} alone, {seconds:.0f} s"
    print(complaints + summary, flush=True)
    return not complaints


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("folders", nargs="*", type=Path, help="check only the sources in these")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    if "/Unity/" in (args.build / "compile_commands.json").read_text():
        parser.error(f"{args.build} is a unity build; configure one with -DCMAKE_UNITY_BUILD=OFF")
    folders = [folder.resolve() for folder in args.folders] or [ROOT]
    batches = [
        batch
        for batch in read_batches(args.build.resolve())
        if any(source.is_relative_to(folder) for source in batch.sources for folder in folders)
    ]
    if not batches:
        parser.error("the build has no sources there")
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(check, batches))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
