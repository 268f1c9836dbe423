"""Conversations from and to the `datasets` library, which is imported only when one of its objects is needed."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..models.conversation import Conversation, TurnRecord
from ..models.errors import InputError
from ..utils.atomic import atomic_path
from ..utils.notices import announce
from ..utils.overwrite import check_empty
from .records import Fields

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, Features

# A DatasetDict must name every part, and calling these "train" would invent a split that the user never made.
NO_SPLIT = "unsplit"
# Users' columns differ in name and type from row to row, which Arrow cannot hold, so they travel as JSON text.
META = "meta_json"
HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/\w[\w.-]*", re.ASCII)
FILE_ENDING = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|arrow|xlsx?|ods|zip|gz|bz2|xz|zst|log|md)$", re.I)


def is_dataset_folder(path: str | os.PathLike[str]) -> bool:
    """Whether `save_to_disk` wrote this folder."""
    folder = Path(path)
    return (folder / "dataset_dict.json").is_file() or all(
        (folder / name).is_file() for name in ("dataset_info.json", "state.json")
    )


def looks_like_hub_id(text: str) -> bool:
    """Whether this is `owner/name`, and neither a path nor a likely slip for one: `data/chats.csv`, `data/mled`."""
    if not HUB_ID.fullmatch(text) or FILE_ENDING.search(text):
        return False
    return not Path(text).parent.exists()


def open_splits(source: Any) -> dict[str | None, "Dataset"]:
    """The parts of a saved folder, a Hub id, a `Dataset` or a `DatasetDict`, by name, or under None if unnamed."""
    if isinstance(source, str | os.PathLike):
        source = _load(os.fspath(source))
    if not isinstance(source, Mapping):
        return {None: source}
    return {None if name == NO_SPLIT else str(name): part for name, part in source.items()}


def plain_rows(dataset: "Dataset") -> Iterator[Fields]:
    """Rows of plain Python values, with names for `ClassLabel` ids. What `to_dataset_dict` wrote is native again."""
    features = dataset.features or {}
    ours = META in features and "turns" in features
    for row in dataset.with_format(None):
        row = _with_label_names(row, features)
        yield _native(row) if ours else row


def to_dataset_dict(conversations: Iterable[Conversation]) -> "DatasetDict":
    """A `Dataset` for each split, all with the same features and with `ClassLabel` labels, in sorted order."""
    from datasets import Dataset, DatasetDict

    splits: dict[str, list[Conversation]] = {}
    labels: set[str] = set()
    criteria: dict[str, bool] = {}  # whether each has names for scores
    has_signals = False
    for conversation in conversations:
        splits.setdefault(conversation.get("split") or NO_SPLIT, []).append(conversation)
        labels.update(str(turn["label"]) for turn in conversation["turns"] if turn.get("label") is not None)
        has_signals = has_signals or any("signals" in turn for turn in conversation["turns"])
        for name, scores in (conversation.get("ratings") or {}).items():
            criteria[name] = criteria.get(name, False) or any(isinstance(score, str) for score in scores)
    if not splits:
        raise InputError("There are no conversations to make a dataset of. Check the source.")
    label_ids = {label: number for number, label in enumerate(sorted(labels))}
    features = _features(list(label_ids), criteria, has_signals)
    row = partial(_row, label_ids=label_ids, features=features)
    try:
        return DatasetDict({name: Dataset.from_list(list(map(row, part)), features) for name, part in splits.items()})
    except UnicodeEncodeError as error:
        raise InputError(f"A dataset cannot hold the half of an emoji in {error.object!r:.80}. Remove it.") from None


def publish_dataset(
    conversations: Iterable[Conversation], folder: str | None = None, repo_id: str | None = None, public: bool = False
) -> None:
    """Save the conversations in a new folder, upload them to the Hub, or both."""
    if folder:
        check_empty(Path(folder))
    if repo_id and not HUB_ID.fullmatch(repo_id):
        raise InputError(f"{repo_id!r} is not a repository id. Write it as owner/name.")
    dataset = to_dataset_dict(conversations)
    sizes = ", ".join(f"{len(part):,} {name}" for name, part in dataset.items())
    if folder:
        with atomic_path(folder) as temporary:
            dataset.save_to_disk(str(temporary))
        announce(f"Saved {sizes} conversations in {folder}.")
    if repo_id:
        from huggingface_hub import create_repo, dataset_info

        try:
            create_repo(repo_id, private=not public, repo_type="dataset", exist_ok=True)
            if not public and not dataset_info(repo_id).private:
                raise InputError("it exists and is public, and `public=` was not given")
            dataset.push_to_hub(repo_id, private=not public)
        except Exception as error:
            fix = "Check the network, and that `hf auth login` gave a token that may write there."
            raise InputError(f"Cannot push to {repo_id}: {str(error).rstrip('.')}. {fix}") from error
        announce(f"Pushed {sizes} conversations to {repo_id}.")


def _load(source: str) -> Any:
    import datasets

    on_disk = Path(source).exists()
    try:
        return datasets.load_from_disk(source) if on_disk else datasets.load_dataset(source)
    # The library raises anything from KeyError to its HTTP client's own errors.
    except Exception as error:
        fix = (
            "Save it again with `save_to_disk`."
            if on_disk
            else "No such path exists either. Check the name and the network; a private dataset needs `hf auth login`."
        )
        raise InputError(f"Cannot load the dataset {source}: {str(error).rstrip('.')}. {fix}") from error


def _with_label_names(value: Any, feature: Any) -> Any:
    if value is None or feature is None:
        return value
    if hasattr(feature, "int2str"):
        if value >= len(feature.names):
            raise InputError(f"The label id {value} is beyond the dataset's labels {feature.names}. Fix its features.")
        return feature.names[value] if value >= 0 else None
    if isinstance(value, dict) and isinstance(feature, Mapping):
        return {key: _with_label_names(item, feature.get(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_label_names(item, getattr(feature, "feature", None)) for item in value]
    return value


def _features(labels: list[str], criteria: dict[str, bool], has_signals: bool) -> "Features":
    from datasets import ClassLabel, Features, List, Value

    text = Value("string")
    label = {"label": ClassLabel(names=labels)} if labels else {}
    scores = {name: List(text if has_names else Value("float64")) for name, has_names in criteria.items()}
    ratings = {"ratings": scores} if scores else {}
    signals = {"signals": List(text)} if has_signals else {}
    turn = {"speaker": text, "text": text, **label, **signals, META: text}
    return Features({"id": text, "turns": List(turn), **ratings, "customer": List(text), META: text})


def _row(conversation: Conversation, label_ids: dict[str, int], features: "Features") -> Fields:
    """Of a turn and of the ratings, `datasets` takes the keys that the features name."""
    turns = [
        {**turn, "label": -1 if turn.get("label") is None else label_ids[str(turn["label"])], META: _meta_text(turn)}
        for turn in conversation["turns"]
    ]
    row = {**conversation, "turns": turns, "ratings": conversation.get("ratings") or {}, META: _meta_text(conversation)}
    return {name: row.get(name) for name in features}


def _meta_text(record: Conversation | TurnRecord) -> str | None:
    return json.dumps(record["meta"], ensure_ascii=False, default=str) if "meta" in record else None


def _native(row: Fields) -> Fields:
    """A conversation or a turn without the nulls that Arrow puts in place of absent keys."""
    record = {key: value for key, value in row.items() if value is not None}
    if META in record:
        try:
            record["meta"] = json.loads(record.pop(META))
        except (TypeError, ValueError) as error:
            raise InputError(f"The dataset's `{META}` column is not JSON ({error}). Remove or rename it.") from None
    if "turns" in record:
        record["turns"] = [_native(turn) for turn in record["turns"]]
    ratings = {
        name: [int(score) if isinstance(score, float) and score.is_integer() else score for score in scores]
        for name, scores in record.pop("ratings", {}).items()
        if scores is not None
    }
    return record | {"ratings": ratings} if ratings else record
