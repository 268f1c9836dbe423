import json
import socket
from pathlib import Path

import pytest
from huggingface_hub import ModelCard, constants

import hf_ted
from hf_ted.starters.registry import STARTERS
from tests import stand_in_hub, tiny
from tests.models.test_signals import SETTINGS
from tests.models.test_standalone import assert_same
from tests.processes import ROOT, python

# One process runs several commands, since each start costs seconds. The client reads its address when imported.
COMMANDS = """
import json, runpy, sys
import datasets
from hf_ted.cli.main import main
datasets.config.USE_PARQUET_EXPORT = False  # it would ask a viewer service beside the stand-in
for status, command in json.loads(sys.argv[1]):
    if command[0].endswith(".py"):
        sys.argv = command
        runpy.run_path(command[0], run_name="__main__")
    else:
        assert main(command) == status, command
"""


def test_the_real_client_pushes_and_another_process_loads_by_id(
    emotion_checkpoint, quality_checkpoint, corpus_file, encoder, tmp_path
):
    train = ["train", "quality", "me/chats", "--encoder", encoder, "--max-steps", 2, "--output-dir", "run"]
    commands = [
        (0, ["push", emotion_checkpoint, "me/ted"]),
        (0, ["push", next(quality_checkpoint.glob("checkpoint-*")), "me/han"]),
        (0, ["push", ROOT / "tests" / "checkpoints" / "format-1" / "ted", "me/released", "--private"]),
        (0, ["push", ROOT / "tests" / "checkpoints" / "format-1" / "ted", "me/released", "--private"]),
        (0, [ROOT / "conversion" / "corpus_to_dataset.py", corpus_file, "--push-to-hub", "me/chats"]),
        (0, [*train, "--push-to-hub", "--hub-model-id", "me/trained", "--hub-revision", "trial"]),
        (0, [*train, "--push-to-hub", "--hub-model-id", "me/proposed", "--hub-revision", "refs/pr/1"]),
        (0, [ROOT / "examples" / "share_on_hub.py", emotion_checkpoint, "me/example"]),
    ]
    commands = json.dumps([(status, list(map(str, command))) for status, command in commands])
    record = tiny.corpus()[5]
    with stand_in_hub.serving() as hub:
        python("-c", COMMANDS, commands, home=tmp_path / "sender", **hub.environment)
        script = ROOT / "tests" / "models" / "without_package.py"
        loaded = python(script, json.dumps(record), "me/ted", "me/han", home=tmp_path / "user", **hub.environment)

    released = {path.name for path in (ROOT / "tests" / "checkpoints" / "format-1" / "ted").glob("*.py")}
    assert {name for name in hub.repos["me/released"] if name.endswith(".py")} == released
    assert hub.private == {"me/released", "me/chats", "me/example"}
    for repo in ("me/ted", "me/han", "me/trained"):
        files = hub.repos[repo]
        assert {Path(name).suffix for name in files} == {".json", ".md", ".py", ".safetensors"}
        assert f'model="{repo}"'.encode() in files["README.md"]
        assert not [name for name, content in files.items() if tmp_path.parent.name.encode() in content]
    assert [change[1:] for change in hub.changes if change[0] == "me/trained"] == [
        ("branch", "trial"),
        ("commit", "trial"),
    ]
    assert [change[1:] for change in hub.changes if change[0] == "me/proposed"] == [("commit", "refs/pr/1")]
    assert ("me/ted", "commit", "main") in hub.changes
    assert b"24 train, 8 validation, 8 test" in hub.repos["me/trained"]["README.md"]
    expected = [turn["score"] for turn in hf_ted.load(emotion_checkpoint, device="cpu")(record)]
    assert [turn["score"] for turn in json.loads(loaded.stdout)[0]["before"]] == pytest.approx(expected, abs=1e-5)


OPEN_HALVES = """
import json, re, sys
from huggingface_hub import hf_hub_download
sys.modules["hf_ted"] = None
from transformers import AutoModel, AutoTokenizer
answers = []
for half in ("emotion", "quality"):
    options = {"subfolder": half, "trust_remote_code": True}
    rows = AutoTokenizer.from_pretrained("me/ours", **options)([("user", "hi")], return_tensors="pt")
    AutoModel.from_pretrained("me/ours", **options)(**rows)
    card = open(hf_hub_download("me/ours", f"{half}/README.md"), encoding="utf-8").read()
    exec(re.search("```python(.*?)```", card, re.DOTALL)[1])
    answers.append(model(json.loads(sys.argv[1])))
del sys.modules["hf_ted"]
import hf_ted
answers += [hf_ted.load("me/ours", task=task)(json.loads(sys.argv[1])) for task in (None, "dialogue-quality")]
print(json.dumps(answers))
"""


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in, with this process's client pointed at it."""
    with stand_in_hub.serving() as server:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "stand-in")
        settings = {"ENDPOINT": server.url, "HF_HUB_OFFLINE": False, "HF_TOKEN_PATH": str(tmp_path / "token")}
        settings |= {"HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_DISABLE_XET": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        yield server


def test_a_joint_model_opens_again_by_its_id_with_or_without_the_package(cli, hub, encoder, tmp_path):
    emotion, folder, record = tiny.ted(encoder, **SETTINGS), tmp_path / "ours", tiny.corpus()[5]
    quality = tiny.han_on(emotion)
    emotion.save_pretrained(folder / "emotion"), quality.save_pretrained(folder / "quality")
    (folder / "README.md").write_text("# Ours\n\nPATH_OR_REPO_ID")
    (folder / "run.json").write_text("{}")
    cli("push", folder, "me/ours")
    assert hub.repos["me/ours"]["README.md"].endswith(b"me/ours") and "run.json" not in hub.repos["me/ours"]
    loaded = python("-c", OPEN_HALVES, json.dumps(record), home=tmp_path / "user", **hub.environment)
    assert_same([emotion(record), quality(record)] * 2, json.loads(loaded.stdout))


@pytest.mark.parametrize(("starter", "task"), [("general", "emotion"), ("support", "quality")])
def test_a_starter_becomes_an_ordinary_repository_with_its_card(cli, hub, encoder, monkeypatch, starter, task):
    stand_in = (tiny.ted if task == "emotion" else tiny.han)(encoder, base_card=STARTERS[starter].card)
    monkeypatch.setattr(
        "hf_ted.hub.pushing.load", lambda **asked: {(starter, stand_in.task): stand_in}[asked["starter"], asked["task"]]
    )
    cli("push", "--starter", starter, "--task", task, "me/starter")
    files = hub.repos["me/starter"]
    card = ModelCard(files["README.md"].decode())
    assert {"config.json", "model.safetensors", "tokenizer.json"} < files.keys()
    assert f'pipeline("{stand_in.task}", model="me/starter"' in card.text and f"`{starter}` starter" in card.text
    assert (card.data.license == "gpl-3.0") == (b"GNU" in files.get("LICENSE", b"")) == (starter == "general")
    assert "no model for" in cli("push", "--starter", "general", "--task", "quality", "me/x", status=2).err
    assert "either DIR" in cli("push", "me/x", status=2).err


def test_push_names_a_wrong_folder_or_id_before_any_upload(cli, emotion_checkpoint, encoder):
    assert "plain bert encoder" in cli("push", encoder, "me/x", status=2).err
    assert "OWNER/NAME" in cli("push", emotion_checkpoint, "a/b/c", status=2).err


def test_a_push_that_fails_names_its_cause_and_uploads_nothing(cli, hub, emotion_checkpoint, monkeypatch):
    def error_of(repo_id, *flags):
        return cli("push", emotion_checkpoint, repo_id, *flags, status=2).err

    with socket.socket() as unanswered:
        for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        assert "There is no token" in error_of("me/ted")
        monkeypatch.setenv("HF_TOKEN", "expired")
        assert "does not accept the token" in error_of("me/ted")
        monkeypatch.setenv("HF_TOKEN", "stand-in")
        hub.repos.update({"me/public": {}, "readonly/ted": {}})
        assert "exists and is public" in error_of("me/public", "--private")
        assert "no right to write" in error_of("forbidden/ted") and "no right to write" in error_of("readonly/ted")
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        assert "cannot be reached" in error_of("me/ted")
    assert not hub.changes and not hub.large_files
