"""Changes to the default emotion recipe, compared on dev. None is part of the package.

python benchmarks/levers.py MELD_FOLDER --levers default epochs --seeds 1111 2222 3333

The same command resumes. To compare a sentence-embedding start with a plain one, run `default` on each --encoder.
"""

import argparse
from pathlib import Path

import numpy as np

from hf_ted.cli.flags import quiet_libraries
from hf_ted.data.splits import Splits
from hf_ted.training import run, run_folder
from hf_ted.training.emotion import EPOCHS
from hf_ted.training.job import DEFAULT_ENCODER, Job
from hf_ted.training.reproduce.report import difference
from hf_ted.utils.tables import format_table

LEVERS: dict[str, dict[str, int]] = {"default": {}, "epochs": {"num_train_epochs": 2 * EPOCHS}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--levers", nargs="+", choices=LEVERS, required=True, help="each is compared with the first")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1111, 2222, 3333])
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--output-dir", type=Path, default=Path("runs/levers"))
    args = parser.parse_args()
    quiet_libraries()

    splits, rows = Splits.read(args.data), []
    folder = args.output_dir / Path(args.encoder).name / args.data.name
    jobs = {
        lever: [
            Job("emotion", folder / lever / str(seed), args.encoder, arguments={**LEVERS[lever], "seed": seed})
            for seed in args.seeds
        ]
        for lever in args.levers
    }
    for lever, seeds in jobs.items():
        for job in seeds:
            run.train(job, splits)
        dev = [100 * run_folder.read_record(job.output_dir)["scores"]["validation"][splits.headline] for job in seeds]
        gain = difference(seeds, jobs[args.levers[0]], "validation", splits.headline)
        shown = "{:+.1f} [{:+.1f}, {:+.1f}]".format(*gain) if rows else ""
        rows.append([lever, ", ".join(f"{score:.1f}" for score in dev), f"{np.mean(dev):.1f}", shown])
    print(format_table(["Lever", "Dev, by seed", "Mean", "Gain [95% interval]"], rows))


if __name__ == "__main__":
    main()
