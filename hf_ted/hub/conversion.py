"""Making a checkpoint from an encoder, and bringing a checkpoint's own code up to date."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from transformers.dynamic_module_utils import custom_object_save

from ..inference.loading import find_kind, open_checkpoint
from ..inference.registration import KINDS
from ..models.conversation import Criteria
from ..models.errors import InputError
from ..utils.atomic import atomic_path
from ..utils.overwrite import check_empty
from .model_card import model_card
from .saving import STAGING, code_files, saving_into


def encoder_to_checkpoint(
    encoder: str, folder: Path, model_type: str, targets: list[str] | Criteria, **settings: Any
) -> None:
    """Save an encoder, or the one inside a fine-tuned classifier, under an untrained TED or HAN head."""
    check_empty(folder, beside=[STAGING])
    kind = KINDS[model_type]
    model = kind.model.from_encoder(encoder, targets, **settings)
    tokenizer = kind.tokenizer.from_encoder(encoder, **({"config": model.config} if model_type == "ted" else {}))
    with saving_into(folder) as staging:
        model.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        (staging / "README.md").write_text(model_card(model.config, {}, folder.resolve().name), encoding="utf-8")


def refresh_code(folder: Path) -> list[str]:
    """Replace a checkpoint's code with the installed version's, and return the names of the files that changed."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Download the checkpoint first.")
    kind = find_kind(folder)
    model, tokenizer = open_checkpoint(kind, folder)  # refuses a newer format, and proves that this code opens it
    changed, before = [], set()
    with suppress(InputError):  # its code may be what is missing
        before = code_files(folder)
    with tempfile.TemporaryDirectory() as staging:
        for owner in (model, model.config, tokenizer):
            custom_object_save(owner, staging)
        for source in sorted(Path(staging).glob("*.py")):
            target = folder / source.name
            if not target.is_file() or target.read_bytes() != source.read_bytes():
                target.unlink(missing_ok=True)  # in the Hub's cache it is a link to a file that others share
                with atomic_path(target) as temporary:
                    shutil.copyfile(source, temporary)
                changed.append(source.name)
    for name in before - code_files(folder):
        (folder / name).unlink()
    return changed
