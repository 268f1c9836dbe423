"""How well the topics agree with known intents, beside TF-IDF with k-means, and what they add to `analyze`'s time.

python benchmarks/topics.py --banking77 FILE --star FILE --chats FILE

Each is a file of conversations. BANKING77's have `meta.intent` and a split, and STAR's have `meta.domains`. The
settings were chosen on BANKING77's training split and the even-numbered conversations of STAR, so the others are used.
"""

import argparse
import logging
import random
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import hf_ted
from hf_ted.analysis.chats import chat_of
from hf_ted.analysis.privacy.policy import Privacy
from hf_ted.analysis.settings import Settings
from hf_ted.analysis.topics.finder import TopicFinder
from hf_ted.data.settled import read_settled

INTENTS, STAR_CHATS, TIMED_CHATS, SEEDS = 20, 500, 300, (0, 1, 2)
GREETINGS = (
    "Hello and thanks for choosing Brightside Bank, you are through to customer care.",
    "Good afternoon, I trust this message finds you well.",
    "Hi there, I am getting in touch through the website chat.",
    "Dear support team, sorry to trouble you again.",
)
Records = Sequence[Any]


def scripted(records: Records, greetings: Sequence[str], seed: int) -> Records:
    chance = random.Random(seed)
    texts = (
        f"{chance.choice(greetings)} My order number is {chance.randrange(10**6, 10**7)}. {each['turns'][0]['text']}"
        for each in records
    )
    return [{"id": str(at), "turns": [{"speaker": "customer", "text": text}]} for at, text in enumerate(texts)]


def print_agreement(title: str, records: Records, known: Sequence[str]) -> None:
    """TF-IDF gets the customer's first 40 words, and is told the true number of classes. "other" is one topic."""
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import adjusted_mutual_info_score

    chats, settings = [chat_of(each, at) for at, each in enumerate(read_settled(records))], Settings(None)
    languages = Counter(chat["language"] for chat in chats)
    topics = TopicFinder(None, settings).find(lambda: chats, len(chats), languages, Privacy(settings), "cpu")
    found = list(map(topics.of, chats))
    said = [" ".join(turn["text"] for turn in chat["turns"] if turn["is_customer"]).split()[:40] for chat in chats]
    words = TfidfVectorizer(stop_words="english", min_df=2).fit_transform(map(" ".join, said))
    baseline = KMeans(len(set(known)), n_init=4, random_state=0).fit_predict(words)
    scores = " | ".join(f"{adjusted_mutual_info_score(known, labels):.2f}" for labels in (found, baseline))
    other = found.count("other") / len(found)
    print(f"| {title} | {len(chats)} | {len({*found} - {'other'})} | {other:.0%} | {scores} |", flush=True)


def print_time(records: Records) -> hf_ted.Analysis:
    """Processor seconds in one run. It must be the process's first, so that the topics pay for their own imports."""
    find, spent = TopicFinder.find, []

    def timed(*arguments: Any) -> Any:
        before = time.process_time()
        topics = find(*arguments)
        spent.append(time.process_time() - before)
        return topics

    imports = time.process_time()
    with patch.object(TopicFinder, "find", timed):
        analysis = hf_ted.analyze(records, starter="support", device="cpu")
    rest = time.process_time() - spent[0]
    print(
        f"On {len(records)} conversations, topics take {spent[0]:.1f} s. That adds {spent[0] / rest:.0%} to the "
        f"command's {rest:.1f} s, or {spent[0] / (rest - imports):.0%} without its start.\n"
    )
    return analysis


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--banking77", "--star", "--chats"):
        parser.add_argument(name, metavar="FILE")
    args = parser.parse_args()
    logging.getLogger("hf_ted").setLevel(logging.ERROR)
    if args.chats:
        chats = hf_ted.read_conversations(args.chats)[::2]
        print_time(random.Random(0).sample(chats, min(TIMED_CHATS, len(chats))))
    print("| Adjusted mutual information | Chats | Topics | Other | Ours | TF-IDF |\n|---|---|---|---|---|---|")
    if args.banking77:
        test = [each for each in hf_ted.read_conversations(args.banking77) if each["split"] == "test"]
        for seed in SEEDS:
            intents = random.Random(seed).sample(sorted({each["meta"]["intent"] for each in test}), INTENTS)
            records = [each for each in test if each["meta"]["intent"] in intents]
            known = [each["meta"]["intent"] for each in records]
            print_agreement(f"BANKING77, seed {seed}", records, known)
            print_agreement(
                "after one of four greetings and an order number", scripted(records, GREETINGS, seed), known
            )
    if args.star:
        odd = hf_ted.read_conversations(args.star)[1::2]
        single = [each for each in odd if len(each["meta"]["domains"]) == 1 and each["meta"]["domains"][0]]
        records = random.Random(0).sample(single, STAR_CHATS)
        print_agreement("STAR's domains", records, [each["meta"]["domains"][0] for each in records])


if __name__ == "__main__":
    main()
