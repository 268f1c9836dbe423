"""What every card says of a model, and getting it into the card that the stock Trainer writes."""

import json
import os
import re
import sys
from functools import wraps
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard

USAGE = """## Usage

Only `torch` and `transformers` are needed: the model's code is in this repository.

```python
from transformers import pipeline

model = pipeline("{task}", model="{repo}", trust_remote_code=True)
model(
    [
        {{"speaker": "customer", "text": "It arrived broken."}},
        {{"speaker": "agent", "text": "I am sorry. A new one ships today."}},
    ]
)
```

With `hf_ted` installed, `hf_ted.load("{repo}")` gives the same pipeline and runs none of this code.
"""
REPO_PLACEHOLDER = "PATH_OR_REPO_ID"
ORIGIN = re.compile(r"^This model (?:was trained from scratch|is a fine-tuned version of .*?\)) on (.*)$", re.MULTILINE)
UNNAMED_DATA = re.compile(r"an unknown dataset\.|the (None|generator|arrow) dataset\.")
EMPTY_SECTION = re.compile(r"^## .*\n\nMore information needed\n\n?", re.MULTILINE)


def complete_trainer_cards() -> None:
    """Have `Trainer.create_model_card`, which asks a model for nothing but tags, finish with `complete_card`.

    It changes the cards of no other models. A program that has not imported the Trainer writes no such card.
    """
    trainer_class: Any = getattr(sys.modules.get("transformers.trainer"), "Trainer", None)
    if trainer_class is None or hasattr(stock := trainer_class.create_model_card, "completes_conversation_cards"):
        return

    @wraps(stock)
    def create_model_card(trainer: Any, *args: Any, **kwargs: Any) -> None:
        stock(trainer, *args, **kwargs)
        config = getattr(trainer.model, "config", None)
        is_ours = hasattr(config, "targets_name") and hasattr(config, "summary")
        if is_ours and trainer.is_world_process_zero() and not hasattr(trainer.model, "peft_config"):
            repo = trainer.hub_model_id or trainer.args.hub_model_id or REPO_PLACEHOLDER
            complete_card(Path(trainer.args.output_dir, "README.md"), config, repo)

    create_model_card.completes_conversation_cards = True  # type: ignore[attr-defined]
    trainer_class.create_model_card = create_model_card


def complete_card(path: Path, config: Any, repo: str) -> None:
    """Put the model's real origin, its usage and its targets in the place of the Trainer's guesses and blanks."""
    card = ModelCard.load(path, ignore_metadata_errors=True)
    data, base = card.data, card.data.base_model
    data.base_model = base if _is_hub_id(base) else config.encoder_name
    data.tags = list(dict.fromkeys(["hf-ted", config.task, "custom_code", *(data.tags or ())]))
    data.datasets = [name for name in data.datasets or () if name not in ("generator", "arrow")] or None

    def origin(found: re.Match[str]) -> str:
        tuned = f" It was tuned from `{base}`." if _is_hub_id(base) and base != config.encoder_name else ""
        return config.summary() + tuned + ("" if UNNAMED_DATA.fullmatch(found[1]) else f" It was trained on {found[1]}")

    # As JSON in a fence, a user's labels stay text.
    targets = json.dumps(getattr(config, config.targets_name), ensure_ascii=False)
    ours = f"{USAGE.format(task=config.task, repo=repo)}\n## Outputs\n\n```json\n{targets}\n```\n\n"
    start, heading, procedure = EMPTY_SECTION.sub("", ORIGIN.sub(origin, card.text)).partition("## Training procedure")
    text = start + ours + heading + procedure
    if config.base_card:
        quoted = ModelCard(config.base_card, ignore_metadata_errors=True).text.strip().replace("\n", "\n> ")
        text += f"\n## The card of its starter\n\n> {quoted}\n"
    path.write_text(f"---\n{data.to_yaml()}\n---\n{text}", encoding="utf-8", errors="replace")


def _is_hub_id(name: object) -> bool:
    """The Trainer takes any name that is no longer a folder for one, and would publish that path."""
    return isinstance(name, str) and bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name)) and not os.path.exists(name)
