"""Uploading a checkpoint, a joint model or a starter."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..inference.loading import HALVES, find_kind, is_joint, load
from ..models.cards import REPO_PLACEHOLDER
from ..models.errors import InputError
from ..starters.registry import find_starter
from .model_card import model_card, starter_card
from .saving import code_files

# Named one by one, so that no pickle, prediction or stray file of the user's is published.
MODEL_FILES = re.compile(
    r"config\.json|tokenizer(_config)?\.json|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|LICENSE(\.\w+)?"
)
REFUSALS = {
    401: "the Hub does not accept the token. Log in again with `hf auth login`",
    403: "the token has no right to write there. Check the owner, or run `hf auth login` with a token that may write",
}
# The client's HTTP library differs from one release to the next, so its errors are known by name.
NETWORK_ERRORS = {"TransportError", "ConnectionError"}


class Upload(NamedTuple):
    """Both by their paths in the repository."""

    files: dict[str, Path]
    cards: dict[str, bytes]


def check_destination(repo_id: str, token: str | None = None) -> None:
    """Refuse what is sure to fail. Asks nothing of the network."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(f"{repo_id!r} is no repository id. Give OWNER/NAME. {error}") from error
    if not (token or get_token()):
        raise InputError("There is no token for the Hub. Log in with `hf auth login`, or set HF_TOKEN.")


def push(
    folder: Path, repo_id: str, *, private: bool | None = None, token: str | None = None, revision: str | None = None
) -> str:
    """Upload a checkpoint or a joint model, with its code and card, in one commit. Returns the repository's address."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give the one that a model was saved to.")
    name = repo_id.rpartition("/")[2]
    files, cards = _joint_files(folder, name) if is_joint(folder) else _checkpoint_files(folder, name)
    additions = [CommitOperationAdd(path, source) for path, source in sorted(files.items())]
    check_destination(repo_id, token)

    api = HfApi(token=token)
    try:
        repository = api.create_repo(repo_id, private=private, exist_ok=True)
        if private and not api.repo_info(repository.repo_id).private:
            raise InputError("it exists and is public, so nothing was uploaded. Make it private, or choose another id")
        for path, card in cards.items():
            additions.append(
                CommitOperationAdd(path, card.replace(REPO_PLACEHOLDER.encode(), repository.repo_id.encode()))
            )
        if revision and not revision.startswith("refs/"):  # such as a pull request's, which is no branch
            api.create_branch(repository.repo_id, branch=revision, exist_ok=True)
        api.create_commit(repository.repo_id, additions, revision=revision, commit_message="Upload with hf-ted")
    except Exception as error:  # a failed upload comes as a plain RuntimeError, and a bad card as a ValueError
        raise InputError(f"Cannot push to {repo_id}: {_cause(error)}. The model is safe in {folder}.") from error
    return str(repository)


def push_starter(starter: str, task: str, repo_id: str, *, private: bool | None = None) -> str:
    """Upload one of a starter's models as an ordinary checkpoint, with the starter's card and licence."""
    chosen = find_starter(starter, task)
    check_destination(repo_id)
    pipeline = load(starter=starter, task=task, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        pipeline.save_pretrained(folder)
        Path(folder, "README.md").write_text(starter_card(pipeline.model.config), encoding="utf-8")
        if (licence := chosen.weights.with_suffix(".LICENSE")).is_file():
            shutil.copyfile(licence, Path(folder, "LICENSE"))
        return push(Path(folder), repo_id, private=private)


def _checkpoint_files(folder: Path, name: str) -> Upload:
    kind = find_kind(folder)
    names = {path.name for path in folder.iterdir() if MODEL_FILES.fullmatch(path.name)}
    if "tokenizer.json" not in names or not any(each.endswith(".safetensors") for each in names):
        raise InputError(f"{folder} lacks its weights or its tokenizer. Call `save_pretrained` on both.")
    files = {each: folder / each for each in names | code_files(folder)}
    config, readme = kind.model.config_class.from_pretrained(folder), folder / "README.md"
    card = readme.read_bytes() if readme.is_file() else b""
    # Saving writes a starter's card beside any weights that came from it, but its figures are only the starter's.
    if card.splitlines() in ([], (config.base_card or "").encode().splitlines()):
        card = model_card(config, {}, name).encode()
    return Upload(files, {"README.md": card})


def _joint_files(folder: Path, name: str) -> Upload:
    """The halves keep their folders. Their code stands at the top too, where transformers looks for it."""
    files = {path.name: path for path in folder.glob("LICENSE*") if MODEL_FILES.fullmatch(path.name)}
    cards = {path.name: path.read_bytes() for path in folder.glob("README.md")}
    for half in HALVES.values():
        own = _checkpoint_files(folder / half, f"{name}/{half}")
        for path, source in own.files.items():
            files[f"{half}/{path}"] = source
            if source.suffix == ".py" and files.setdefault(path, source).read_bytes() != source.read_bytes():
                raise InputError(
                    f"The halves of {folder} carry different versions of {path}. Run "
                    "conversion/refresh_checkpoint.py on both."
                )
        repo, card = f'"{REPO_PLACEHOLDER}"', own.cards["README.md"]
        for call, option in (
            (f"model={repo}", f'model_kwargs={{"subfolder": "{half}"}}'),
            (f"load({repo}", f'subfolder="{half}"'),
        ):
            card = card.replace(call.encode(), f"{call}, {option}".encode())
        cards[f"{half}/README.md"] = card
    return Upload(files, cards)


def _cause(error: BaseException) -> str:
    if isinstance(error, HfHubHTTPError):
        return REFUSALS.get(error.response.status_code, f"the Hub answered {error}")
    if NETWORK_ERRORS & {base.__name__ for base in type(error).__mro__}:
        return f"the Hub cannot be reached ({error}). Check the network, and push again"
    return _cause(error.__cause__) if error.__cause__ else str(error).rstrip(".")
