"""Time and peak memory of reading generated exports of each format: python benchmarks/reading.py [--messages N]

Each file is converted in a process of its own. With --against, another checkout converts it too, for a ratio.
The two take turns, and the quickest of three rounds counts.
"""

import argparse
import csv
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TURNS, ROUNDS = 10, 3
HEADER = ("conversation_id", "timestamp", "speaker", "text")
CONVERT = """
import _hf_ted_launcher, io, re, sys
from hf_ted.cli.main import main

class Counter(io.TextIOBase):
    turns = 0
    def write(self, line):
        self.turns += line.encode().count(b'"text": ')

sys.stdout = counter = Counter()
status = main(["convert", sys.argv[1]])
print(counter.turns, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.__stdout__)
sys.exit(status)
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


def write_gzip(path: Path, count: int) -> None:
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.writelines(json.dumps(chat) + "\n" for chat in chats(count))


def write_pairs(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(("conversation_id", "timestamp", "query", "answer"))
        csv.writer(file).writerows((name, at, text, text) for name, at, _, text in islice(rows(count), 0, None, 2))


def write_traces(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for chat in chats(count):
            for end in range(1, TURNS, 2):
                call = {"input": chat["messages"][:end], "output": chat["messages"][end]}
                print(json.dumps({"sessionId": chat["id"], "timestamp": end, "public": False, **call}), file=file)


def write_telegram(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"chats": {"list": [')
        for index, (name, group) in enumerate(groupby(rows(count), itemgetter(0))):
            said = [{"type": "message", "date": at, "from_id": who, "text": [text]} for _, at, who, text in group]
            file.write("," * bool(index) + json.dumps({"id": name, "type": "personal_chat", "messages": said}))
        file.write("]}}")


def write_slack(path: Path, count: int) -> None:
    posts = (
        {"type": "message", "user": who, "ts": f"{1700000000 + number}.000100", "thread_ts": name, "text": text}
        for number, (name, _, who, text) in enumerate(rows(count))
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, day in enumerate(iter(lambda: list(islice(posts, 1000)), [])):
            archive.writestr(f"help/{datetime(2020, 1, 1) + timedelta(number):%Y-%m-%d}.json", json.dumps(day))


def write_crowd(path: Path, count: int) -> None:
    """Ten chats, in which everyone speaks once."""
    with path.open("w", encoding="utf-8") as file:
        for number, (*_, text) in enumerate(rows(count), 1):
            print(f"Person{number}: {text}", end="\n" if number % (count // 10) else "\n\n", file=file)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "csv": write_csv,
    "csv-interleaved": lambda path, count: write_csv(path, count, interleaved=True),
    "native": write_native,
    "openai": write_openai,
    "json-list": write_json_list,
    "transcript": write_transcript,
    "parquet": write_parquet,
    "xlsx": write_workbook,
    "gzip": write_gzip,
    "pairs": write_pairs,
    "traces": write_traces,
    "telegram": write_telegram,
    "slack-zip": write_slack,
    "many-speakers": write_crowd,
}


def convert(path: Path, count: int, checkout: Path) -> tuple[float, float]:
    """The CPU seconds, start included, and the peak memory in MiB."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-c", CONVERT, path]
    done = subprocess.run(command, check=True, capture_output=True, text=True, cwd=checkout, env=environment)
    turns, peak = map(int, done.stdout.split())
    if turns != count:
        raise SystemExit(f"{path.name}: read {turns} messages of {count}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak / 1024


def measure(name: str, count: int, against: Path | None, folder: Path) -> str:
    path = folder / name
    WRITERS[name](path, count // 10)
    small_cpu, small_peak = convert(path, count // 10, CHECKOUT)
    WRITERS[name](path, count)
    checkouts = [CHECKOUT, *([against.resolve()] if against else [])]
    rounds = [[convert(path, count, checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    (cpu, peak), *others = map(min, zip(*rounds, strict=True))
    megabytes = path.stat().st_size / 1e6
    row = f"| {name} | {megabytes:.0f} | {cpu:.1f} | {cpu / small_cpu:.1f} | {peak:.0f} | {small_peak:.0f} |"
    return row + "".join(f" {other / cpu:.2f} |" for other, _ in others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000, help="a multiple of 100")
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    args = parser.parse_args()
    titles = ["Format", "File, MB", "CPU, s", "Times that of a tenth", "Peak memory, MiB", "That of a tenth"]
    titles += ["Times as fast as the other"] * bool(args.against)
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for name in args.formats:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(name, args.messages, args.against, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
