"""Turn a corpus, or any file that hf-ted reads, into a `datasets.DatasetDict` with `ClassLabel` turn labels.

python conversion/corpus_to_dataset.py MELD/ --output-dir meld-dataset
python conversion/corpus_to_dataset.py chats.csv --push-to-hub you/chats
"""

import argparse
from collections.abc import Sequence

from hf_ted.cli.reading import add_reading_flags, reading_options
from hf_ted.data.hub_datasets import publish_dataset
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", metavar="DATA", help="a corpus folder or a file of conversations")
    parser.add_argument("--output-dir", metavar="DIR", help="a new folder to save the dataset in")
    parser.add_argument("--push-to-hub", metavar="REPO_ID", help="the dataset repository to upload it to")
    parser.add_argument("--public", action="store_true", help="let anyone see a new repository")
    add_reading_flags(parser)
    args = parser.parse_args(argv)
    if not (args.output_dir or args.push_to_hub):
        parser.error("say where the dataset goes, with --output-dir or --push-to-hub")
    try:
        conversations = read_conversations(args.source, stream=True, **reading_options(args))
        publish_dataset(conversations, folder=args.output_dir, repo_id=args.push_to_hub, public=args.public)
    except (InputError, OSError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
