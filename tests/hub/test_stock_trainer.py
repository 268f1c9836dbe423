"""What the stock Trainer pushes and writes, with no help from our commands."""

import json

import pytest
from datasets import Dataset
from huggingface_hub import ModelCard
from transformers import AutoModel, Trainer, TrainingArguments

from tests import stand_in_hub, tiny
from tests.processes import ROOT, python


def test_the_notebook_pushes_models_that_open_at_every_commit(encoder, tmp_path):
    cells = json.loads((ROOT / "examples" / "train_and_share.ipynb").read_text(encoding="utf-8"))["cells"]
    program = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    changes = {'"sentence-transformers/all-MiniLM-L6-v2"': repr(encoder), "PUSH = False": "PUSH = True"}
    for old, new in (changes | {"num_train_epochs=5": "num_train_epochs=1"}).items():
        assert old in program
        program = program.replace(old, new)
    with stand_in_hub.serving() as hub:
        done = python("-c", program, home=tmp_path / "author", **hub.environment)
        assert "emotions: ['" in done.stdout and "stars: " in done.stdout and "never trained" not in done.stderr
        for repo in ("me/ted-support", "me/han-support"):
            hub.repos[f"{repo}-early"] = next(files for name, files in hub.history if name == repo)
            assert "README.md" not in hub.repos[f"{repo}-early"]  # so it is from before the last save
            card = ModelCard(hub.repos[repo]["README.md"].decode()).text
            assert f'model="{repo}", trust_remote_code=True' in card and "learning_rate" in card
        script, record = ROOT / "tests" / "models" / "without_package.py", tiny.corpus()[5]
        record["ratings"] = {"stars": [3]}
        early = [name for name in hub.repos if name.endswith("-early")]
        python(script, json.dumps(record), *early, home=tmp_path / "user", **hub.environment)
    assert hub.private == {"me/ted-support", "me/han-support"}


def card_of(model, folder, **options):
    arguments = TrainingArguments(folder / "run", use_cpu=True)
    Trainer(model, arguments, train_dataset=Dataset.from_dict({"input_ids": [[1]]})).create_model_card(**options)
    return ModelCard.load(folder / "run" / "README.md")


@pytest.mark.parametrize("build", [tiny.ted, tiny.han])
def test_the_trainers_card_is_true_and_keeps_the_starters(encoder, tmp_path, monkeypatch, build):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # or it asks for its base's licence
    model = build(encoder, base_card="---\nlicense: mit\n---\n\n# Start\n\nA comedy.\n").model
    model.config.encoder_name, model.config.name_or_path = "some/encoder", str(tmp_path / "deleted")
    card = card_of(model, tmp_path)
    assert (card.data.base_model, card.data.tags[1]) == ("some/encoder", model.config.task)
    assert [x for x in ("scratch", "None dataset", "More information", str(tmp_path)) if x in card.content] == []
    assert all(words in card.text for words in ("on `some/encoder`: it ", "## Usage", "> A comedy."))
    model.config.name_or_path = "some/ted"
    card = card_of(model, tmp_path, dataset="Chats", license="mit")
    assert "tuned from `some/ted`. It was trained on the Chats dataset." in card.text and card.data.license == "mit"


def test_the_cards_of_other_models_stay_as_they_are(encoder, tmp_path):
    tiny.ted(encoder)
    assert "More information needed" in card_of(AutoModel.from_pretrained(encoder), tmp_path).text
