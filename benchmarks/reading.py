"""Time and peak memory of reading generated exports of each format: python benchmarks/reading.py [--messages N]

Each file is read in a process of its own, through the reader that `hf-ted convert` uses, without loading torch.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

TURNS = 10
HEADER = ("conversation_id", "timestamp", "speaker", "text")
READ = """
import _hf_ted_launcher, re, sys
from hf_ted.data.reading import read_conversations
turns = sum(len(conversation["turns"]) for conversation in read_conversations(sys.argv[1], stream=True))
print(turns, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
Row = tuple[str, str, str, str]


def rows(count: int, interleaved: bool = False) -> Iterator[Row]:
    for number in range(count):
        turn, conversation = divmod(number, count // TURNS) if interleaved else divmod(number, TURNS)[::-1]
        at = datetime(2025, 1, 13) + timedelta(seconds=20 * conversation + 30 * turn)
        text = f"About order {number}, the kettle from the café arrived with a cracked lid."
        yield f"c{conversation}", f"{at:%d/%m/%Y %H:%M:%S}", ("customer", "agent")[turn % 2], text


def chats(count: int) -> Iterator[dict]:
    for name, group in groupby(rows(count), itemgetter(0)):
        roles = {"customer": "user", "agent": "assistant"}
        yield {"id": name, "messages": [{"role": roles[who], "content": text} for _, _, who, text in group]}


def write_csv(path: Path, count: int, interleaved: bool = False) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(HEADER)
        csv.writer(file).writerows(rows(count, interleaved))


def write_native(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for name, group in groupby(rows(count), itemgetter(0)):
            turns = [{"speaker": who, "text": text} for _, _, who, text in group]
            print(json.dumps({"id": name, "turns": turns}), file=file)


def write_openai(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(chat) + "\n" for chat in chats(count))


def write_json_list(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(("," if index else "[") + json.dumps(chat) for index, chat in enumerate(chats(count)))
        file.write("]")


def write_transcript(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for _, group in groupby(rows(count), itemgetter(0)):
            print(*(f"{who}: {text}" for _, _, who, text in group), sep="\n", end="\n\n", file=file)


def write_parquet(path: Path, count: int) -> None:
    import pyarrow
    from pyarrow import parquet

    schema, remaining = pyarrow.schema(dict.fromkeys(HEADER, "string")), rows(count)
    with parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(remaining, 100_000)):
            writer.write_table(pyarrow.table(list(zip(*batch, strict=True)), schema=schema))


def write_workbook(path: Path, count: int) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(HEADER)
    for row in rows(count):
        sheet.append(row)
    book.save(path)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "csv": write_csv,
    "csv-interleaved": lambda path, count: write_csv(path, count, interleaved=True),
    "native": write_native,
    "openai": write_openai,
    "json-list": write_json_list,
    "transcript": write_transcript,
    "parquet": write_parquet,
    "xlsx": write_workbook,
}


def measure(name: str, count: int, folder: Path) -> str:
    path = folder / name
    WRITERS[name](path, count)
    before, start = os.times(), time.perf_counter()
    done = subprocess.run([sys.executable, "-c", READ, path], check=True, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, os.times()
    turns, peak = map(int, done.stdout.split())
    if turns != count:
        raise SystemExit(f"{name}: read {turns} messages of {count}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return f"| {name} | {count:,} | {path.stat().st_size / 1e6:.0f} | {cpu:.1f} | {wall:.1f} | {peak / 1024:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[100_000, 1_000_000], help="multiples of 10")
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    args = parser.parse_args()
    print("| Format | Messages | File, MB | CPU, s | Wall, s | Peak memory, MiB |\n|---|---|---|---|---|---|")
    for name in args.formats:
        for count in args.messages:
            with tempfile.TemporaryDirectory() as folder:
                print(measure(name, count, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
