#!/usr/bin/env python3
"""Checks the machine code of the CUDA kernels against what they were written for.

On every architecture no kernel has local memory, where spilled registers go, beyond its allowance,
and the hot kernels have tensor-core and async-copy instructions just where they are meant to. On
sm_90 the intended number of blocks fits a multiprocessor. Nothing is run.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# One multiprocessor of an H100, as cuda_occupancy.h counts.
H100 = 90
MOST_WARPS, MOST_BLOCKS = 64, 32
QUARTERS, REGISTERS_PER_QUARTER, REGISTER_UNIT = 4, 16384, 256
SHARED_BYTES, RESERVED_BYTES, SHARED_UNIT = 228 * 1024, 1024, 128

TENSOR_CORES, ASYNC_COPIES = "HMMA", "LDGSTS"  # mma.sync and cp.async, from sm_80 on


@dataclass(frozen=True)
class Intent:
    blocks: int  # on one multiprocessor of an H100
    shared_bytes: int  # of a launch; it is dynamic, so the machine code does not tell
    instructions: frozenset[str] = frozenset()


def tile_intents(name: str, table_bytes: int, bytes_per_row: int = 0) -> dict[str, Intent]:
    """As product.cuh lays a tile out: stages of 16 terms, and then the kernel's own table."""
    intents = {}
    for rows, columns, blocks in [(128, 64, 3), (64, 32, 5), (128, 16, 5)]:
        for precision, stages, extra in [("fp32", 2, []), ("tf32", 3, [TENSOR_CORES])]:
            shared = stages * (rows + columns) * 16 * 4 + table_bytes + rows * bytes_per_row
            intent = Intent(blocks, shared, frozenset([ASYNC_COPIES, *extra]))
            intents[f"{name}<{rows}x{columns}, {precision}>"] = intent
    return intents


HOT = {
    "train": Intent(1, SHARED_BYTES - RESERVED_BYTES),  # the most that a member may take
    "motif_scan<3>": Intent(3, 65216),  # for motifs of 24 bases
    "motif_scan_gradient": Intent(4, 4352),
    "update": Intent(3, 48),
    **tile_intents("conv_tiles", 0, 16),
    **tile_intents("conv_data_gradient_tiles", 0, 24),
    **tile_intents("conv_weight_gradient_tiles", 4096),
    "conv_one_output": Intent(8, 0),
    "conv_data_gradient_one_output": Intent(8, 0),
    "conv_weight_gradient_one_output": Intent(8, 512),
    "sum_bands": Intent(4, 16384),
    "batch_norm<false>": Intent(4, 0),  # true is with a pool
    "batch_norm<true>": Intent(4, 0),
    "batch_norm_gradient<false>": Intent(2, 16384),
    "batch_norm_gradient<true>": Intent(2, 16384),
}

# Bytes of stack that a kernel may have. The cosine schedule's cos() has an array for huge angles.
STACK_ALLOWED = {"prepare_update": 40, "train": 40}


@dataclass(frozen=True)
class Kernel:
    name: str
    architecture: int
    registers: int
    local_bytes: int
    static_shared_bytes: int
    threads: int  # its launch bound, or 0
    opcodes: frozenset[str]

    def resident_blocks(self, dynamic_shared_bytes: int) -> int:
        warps = round_up(self.threads, 32) // 32
        per_warp = round_up(self.registers * 32, REGISTER_UNIT)
        # cuobjdump counts the reserved bytes as static, in kernels that use shared memory.
        shared = dynamic_shared_bytes + max(self.static_shared_bytes, RESERVED_BYTES)
        return min(
            MOST_BLOCKS,
            MOST_WARPS // warps,
            QUARTERS * (REGISTERS_PER_QUARTER // per_warp) // warps,
            SHARED_BYTES // round_up(shared, SHARED_UNIT),
        )


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def run(*command: str | Path, folder: Path | None = None) -> str:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed on {command[-1]}: {result.stderr.strip()}")
    return result.stdout


def short_name(symbol: str) -> str:
    """Such as "update", "motif_scan<3>" or "conv_tiles<128x64, tf32>"."""
    name = run("c++filt", "--no-params", symbol).strip().removeprefix("void ")
    name = re.sub(r"(\w+|\(anonymous namespace\))::", "", name)
    if tile := re.fullmatch(r"(\w+)<Tile<(\d+)u, (\d+)u, .*(true|false)> ?>", name):
        return f"{tile[1]}<{tile[2]}x{tile[3]}, {'tf32' if tile[4] == 'true' else 'fp32'}>"
    return name


def sections(text: str, heading: str) -> dict[str, str]:
    """The text that follows each match of `heading`, by the match's one group."""
    parts = re.split(heading, text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def read_cubin(cubin: Path) -> Iterator[Kernel]:
    usage = sections(run("cuobjdump", "-res-usage", cubin), r"^ Function (\S+):$")
    if not usage:
        return
    sass = run("cuobjdump", "-sass", cubin)
    code = sections(sass, r"^\s*Function : (\S+)$")
    attributes = sections(run("cuobjdump", "-elf", cubin), r"^\.nv\.info\.(\S+)$")
    architecture = int(re.findall(r"code for sm_(\d+)", sass)[0])
    for symbol, line in usage.items():
        used = {name: int(value) for name, value in re.findall(r"([A-Z]+):(\d+)", line)}
        bound = re.search(r"EIATTR_MAX_THREADS\n.*\n\s*Value:\s*(\w+)", attributes[symbol])
        yield Kernel(
            name=short_name(symbol),
            architecture=architecture,
            registers=used["REG"],
            local_bytes=used["STACK"] + used["LOCAL"],
            static_shared_bytes=used["SHARED"],
            threads=int(bound[1], 16) if bound else 0,
            opcodes=frozenset(re.findall(r"\*/ +(?:@!?\w+ +)?([A-Z]\w+)", code[symbol])),
        )


def read_kernels(file: Path) -> list[Kernel]:
    if file.suffix == ".cubin":
        return list(read_cubin(file))
    with tempfile.TemporaryDirectory() as folder:
        run("cuobjdump", "-xelf", "all", file.resolve(), folder=Path(folder))
        return [kernel for cubin in Path(folder).glob("*.cubin") for kernel in read_cubin(cubin)]


def faults(kernel: Kernel) -> Iterator[str]:
    if kernel.local_bytes > (allowed := STACK_ALLOWED.get(kernel.name, 0)):
        yield f"has {kernel.local_bytes} bytes of stack or spills, and may have {allowed}"
    intent = HOT.get(kernel.name, Intent(0, 0))
    for opcode in (TENSOR_CORES, ASYNC_COPIES):
        wanted = opcode in intent.instructions and kernel.architecture >= 80
        if wanted != (opcode in kernel.opcodes):
            yield f"lacks {opcode}" if wanted else f"has {opcode}, which HOT does not expect"
    if kernel.name not in HOT or kernel.architecture != H100:
        return
    if not kernel.threads:
        yield "has no __launch_bounds__"
    elif (blocks := kernel.resident_blocks(intent.shared_bytes)) < intent.blocks:
        yield (
            f"fits {blocks} blocks on a multiprocessor and not {intent.blocks}, with "
            f"{kernel.threads} threads, {kernel.registers} registers and "
            f"{intent.shared_bytes} bytes of shared memory"
        )


def print_table(kernels: list[Kernel]) -> None:
    print("| Kernel | Threads | Registers | Shared KiB | Blocks | Occupancy |")
    print("|---|--:|--:|--:|--:|--:|")
    on_h100 = {k.name: k for k in kernels if k.architecture == H100 and k.threads}
    for name, intent in HOT.items():
        if kernel := on_h100.get(name):
            blocks = kernel.resident_blocks(intent.shared_bytes)
            print(
                f"| `{name}` | {kernel.threads} | {kernel.registers} "
                f"| {intent.shared_bytes / 1024:.1f} | {blocks} "
                f"| {blocks * kernel.threads / (32 * MOST_WARPS):.0%} |"
            )
    print()


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, help="libcovey_cuda_device.a, or .cubin")
    parser.add_argument(
        "--table", action="store_true", help="print the table of docs/gpu-kernels.md"
    )
    args = parser.parse_args()
    wheels = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin"
    os.environ["PATH"] = f"{wheels}{os.pathsep}{os.environ['PATH']}"
    if not (shutil.which("cuobjdump") and shutil.which("nvdisasm")):
        parser.error("cuobjdump and nvdisasm are needed; pip installs .ci/requirements.txt's")

    kernels = [kernel for file in args.files for kernel in read_kernels(file)]
    if args.table:
        print_table(kernels)
    architectures = sorted({kernel.architecture for kernel in kernels})
    problems = [f"sm_{k.architecture}: {k.name} {fault}" for k in kernels for fault in faults(k)]
    for architecture in architectures or [H100]:
        names = {kernel.name for kernel in kernels if kernel.architecture == architecture}
        problems += [f"sm_{architecture}: {name} is missing" for name in HOT if name not in names]
    for problem in sorted(problems):
        print(problem)
    listed = ", ".join(f"sm_{architecture}" for architecture in architectures)
    print(f"{len(kernels)} compiled kernels for {listed or 'nothing'}: {len(problems)} problems")
    if H100 not in architectures:
        print("Occupancy was not checked, since there is no code for sm_90.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
