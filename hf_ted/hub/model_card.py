"""A checkpoint's README, from its config and the record of its run. No local path enters either."""

import html
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers import PreTrainedConfig

from ..evaluation.class_report import CLASS_TITLES
from ..evaluation.emotion_report import F1_TITLES
from ..evaluation.reports import format_results
from ..metrics.ordinal import DISTANCES
from ..models.cards import REPO_PLACEHOLDER, USAGE
from ..utils.tables import format_table
from ..utils.terminal import printable

# Settings that the card shows in another form, or that mean nothing to its reader.
UNLISTED = {"text_config", "encoder_name", "trained", "initializer_range", "criteria", "criteria_order", "baselines"}
# Emphasis, code, maths, the target of a link, and a backslash that could free a bar. `snake_case` is none of them.
MARKUP = re.compile(r"[*`~$]|(?<=\])\(|(?<![^\W_])_|\\(?!\|)")


def model_card(config: PreTrainedConfig, record: Mapping[str, Any], name: str) -> str:
    """`record` is empty for a model that `train` did not make."""
    data, scores, base_card = record.get("data", {}), record.get("scores", {}), config.base_card
    header = ModelCardData(
        library_name="transformers",
        tags=["hf-ted", config.task, "custom_code"],
        base_model=config.encoder_name,
        model_name=escape(name),
        eval_results=list(_eval_results(config, data, scores)) or None,
    )
    settings = {key: getattr(config, key) for key in config.setting_names() if key not in {*UNLISTED, "base_card"}}
    columns = ["Id", "Label"] if config.model_type == "ted" else ["Criterion", "Scores or classes"]
    return ModelCard.from_template(
        header,
        template_path=str(Path(__file__).with_name("card_template.md")),
        model_name=header.model_name,
        config=config,
        usage=USAGE.format(task=config.task, repo=REPO_PLACEHOLDER),
        targets=escape(format_table(columns, list(getattr(config, config.targets_name).items()))),
        data=data,
        judges=escape(", ".join(data.get("labelled_by", ()))),
        sizes=", ".join(f"{count:,} {split}" for split, count in data.get("conversations", {}).items()),
        recipe=escape(format_table(["Setting", "Value"], list((record.get("recipe", {}) | settings).items()))),
        reports={title: escape(text) for title, text in format_results(config.model_type, record).items()},
        base_card=base_card and ModelCard(base_card, ignore_metadata_errors=True).text,
    ).content


def joint_card(config: PreTrainedConfig, record: Mapping[str, Any], name: str, verdict: str) -> str:
    """For the folder that holds both halves, each of which has a card of its own."""
    header = ModelCardData(library_name="transformers", tags=["hf-ted"], base_model=config.encoder_name)
    return ModelCard.from_template(
        header,
        template_path=str(Path(__file__).with_name("joint_card_template.md")),
        model_name=escape(name),
        repo=REPO_PLACEHOLDER,
        judges=escape(", ".join(record["data"]["labelled_by"])),
        verdict=escape(verdict),
    ).content


def starter_card(config: PreTrainedConfig) -> str:
    """For a starter's own repository: its card, with the usage that a repository has."""
    card = ModelCard(config.base_card)
    card.data.tags = ["hf-ted", config.task, "custom_code"]
    opening, heading, rest = card.text.partition("\n## ")
    usage = USAGE.format(task=config.task, repo=REPO_PLACEHOLDER)
    return f"---\n{card.data}\n---\n{opening}\nThis repository holds its {config.task} model.\n\n{usage}{heading}{rest}"


def escape(text: str) -> str:
    """Users' labels and names as text, wherever Markdown or HTML would make something else of them."""
    return MARKUP.sub(lambda found: f"&#{ord(found[0])};", html.escape(printable(text), quote=False))


def _eval_results(config: PreTrainedConfig, data: Mapping[str, str], scores: Mapping[str, Any]) -> Iterator[EvalResult]:
    for split, report in scores.items():
        if config.model_type == "ted":
            titles = {**F1_TITLES, "signal_f1": "Mean F1 of the signals"}
            figures = [(key, title, report[key]) for key, title in titles.items() if key in report]
        else:
            titles = {key: key.upper() for key in DISTANCES} | CLASS_TITLES
            figures = [
                (key, f"{titles[key]} ({name})", x[key]) for name, x in report.items() for key in titles if key in x
            ]
        for key, title, value in figures:
            yield EvalResult(
                task_type=config.task,
                dataset_type=data.get("key", "custom"),
                dataset_name=data.get("name", "custom"),
                dataset_split=split,
                metric_type=key,
                metric_name=escape(title),
                metric_value=round(value, 4),
            )
