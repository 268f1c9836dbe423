"""Writing an export: the predictor's own code, the graphs, and a manifest that says which files are ours."""

import json
import keyword
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from transformers.dynamic_module_utils import get_relative_import_files

from ...models.conversation import Conversation
from ...models.pipeline_base import ConversationPipeline
from ...utils.atomic import naming_full_disk
from ...utils.locks import FOLDER_LOCK, locked_folder
from ...utils.notices import announce
from ...utils.overwrite import OwnFiles, check_empty
from .checking import Agreement, check, imported
from .int8 import Quantizer
from .samples import CHECKS, EXAMPLES
from .tracing import trace
from .weights_file import WeightsFile

HERE = Path(__file__).parent
PREDICTORS = [str(HERE.parents[1] / "models" / f"predictor_{name}.py") for name in ("emotion", "quality")]
# An export cannot be mended once it is out, so it never installs a major version that it has not run with.
REQUIREMENTS = {"numpy": ">=1.26,<3", "onnxruntime": ">=1.24,<2", "tokenizers": ">=0.22,<2"}
MANIFEST = "export.json"
STAGING = ".hf-ted.partial"


def export(
    load_pipelines: Callable[[], Sequence[ConversationPipeline]],
    folder: Path,
    *,
    int8: bool = False,
    check_on: Sequence[Conversation] = (),
) -> list[Agreement]:
    """Export float32 pipelines on the CPU, at most one of each task. Nothing is replaced unless the check passes."""
    with locked_folder(folder), naming_full_disk(folder):
        own = OwnFiles(folder / MANIFEST, "hf-ted export")
        own.check(own.written())
        if not own.record.exists():
            check_empty(folder, beside=[FOLDER_LOCK, STAGING])
        _announce_bad_name(folder.resolve().name)
        pipelines, staging = load_pipelines(), folder / STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir()
            _write_graphs(pipelines, staging, int8)
            _write_code(staging)
            names = [*(path.name for path in staging.iterdir()), "README.md"]
            about = {"hf_ted": metadata.version("hf-ted"), "tasks": [each.task for each in pipelines], "int8": int8}
            (staging / MANIFEST).write_text(json.dumps(about), encoding="utf-8")
            with imported(staging) as package:
                agreements = [check(x, package.load(x.task), check_on or CHECKS, int8) for x in pipelines]
            _write_readme(pipelines, agreements, folder.resolve().name, int8, staging / "README.md")
            _move_in(staging, names, own, about)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return agreements


def _write_graphs(pipelines: Sequence[ConversationPipeline], folder: Path, int8: bool) -> None:
    weights, quantize = WeightsFile(folder), Quantizer()
    for pipeline in pipelines:
        config = pipeline.model.config
        announce(f"Exporting the {pipeline.task} model.")
        config.name_or_path = ""  # a path on this machine
        pipeline.predictor.save(folder / f"{pipeline.task}.json")
        for graph in trace(pipeline, EXAMPLES):
            if int8 and graph.step != "score_sentences":  # HAN's head is a small part of the work
                quantize(graph, config.text_config.hidden_size)
            weights.save_graph(graph.model, graph.step)


def _write_code(folder: Path) -> None:
    for source in {path for predictor in PREDICTORS for path in (predictor, *get_relative_import_files(predictor))}:
        shutil.copyfile(source, folder / Path(source).name)
    runtime = (HERE / "runtime.py").read_text(encoding="utf-8")
    (folder / "__init__.py").write_text(runtime.replace("from ...models.", "from ."), encoding="utf-8")
    (folder / "requirements.txt").write_text("".join(f"{name}{span}\n" for name, span in REQUIREMENTS.items()))


def _write_readme(
    pipelines: Sequence[ConversationPipeline], agreements: list[Agreement], name: str, int8: bool, path: Path
) -> None:
    calls = "\n".join(f'print({name}.load("{pipeline.task}")(conversation))' for pipeline in pipelines)
    template = (HERE / "readme_template.md").read_text(encoding="utf-8")
    precision, checks = "int8" if int8 else "float32", "\n".join(f"- {agreement}" for agreement in agreements)
    path.write_text(template.format(name=name, precision=precision, calls=calls, checks=checks), encoding="utf-8")


def _move_in(staging: Path, names: list[str], own: OwnFiles, about: Mapping[str, object]) -> None:
    """`__init__.py` goes first and comes last, so that a mix of two exports can never be loaded."""
    earlier = own.written()
    own.check(earlier)
    with own.replacing(sorted(names, key=lambda name: name != "__init__.py"), about) as paths:
        for name, path in paths.items():
            (staging / name).replace(path)
        for name in ("__init__.py", *set(earlier).difference(names)):
            own.record.with_name(name).unlink(missing_ok=True)


def _announce_bad_name(name: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name) or name in {*sys.stdlib_module_names, *REQUIREMENTS}:
        announce(f"`import {name}` will not reach the export. Give the folder a name such as support_model.")
