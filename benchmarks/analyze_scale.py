"""The time and peak memory of `hf-ted analyze` on the example export, repeated to several sizes. Linux only.

python benchmarks/analyze_scale.py --copies 1 50 500 [--model DIR]

Other flags go to `hf-ted analyze`.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "support_chats.csv"


def write_copies(path: Path, copies: int) -> int:
    """Write the example again and again under new ids, and return the number of conversations."""
    with EXAMPLE.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([f"{name}-{copy}", *rest] for copy in range(copies) for name, *rest in rows)
    return copies * len({name for name, *_ in rows})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 50, 500])
    args, analyze_flags = parser.parse_known_args()
    print("| Conversations | Seconds | Processor seconds | Peak memory, MB | report.html, MB |\n|---|---|---|---|---|")
    for copies in args.copies:
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder) / "chats.csv", Path(folder) / "out"
            conversations = write_copies(source, copies)
            command = [sys.executable, "-m", "hf_ted", "analyze", str(source), "--output-dir", str(output)]
            started = time.perf_counter()
            process = subprocess.Popen([*command, *analyze_flags], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if status:
                raise SystemExit("hf-ted analyze failed")
            report = (output / "report.html").stat().st_size / 1e6
        print(
            f"| {conversations:,} | {seconds:.0f} | {usage.ru_utime + usage.ru_stime:.0f} "
            f"| {usage.ru_maxrss * 1024 / 1e6:,.0f} | {report:.2f} |"
        )


if __name__ == "__main__":
    main()
