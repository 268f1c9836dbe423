"""The runs that docs/results.md rests on can be scored again, and give the figures that it prints."""

import json
import re
import runpy
import sys

import pytest

from tests.processes import ROOT


@pytest.fixture
def kept_runs(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kept_runs.py", *map(str, arguments)])
        runpy.run_path(str(ROOT / "benchmarks" / "kept_runs.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.filterwarnings("ignore:An input array is constant")
def test_a_kept_run_has_no_text_or_truth_and_scores_as_it_did(
    kept_runs, corpus_file, emotion_checkpoint, quality_checkpoint, tmp_path
):
    emotion, quality = (json.loads((x / "run.json").read_text()) for x in (emotion_checkpoint, quality_checkpoint))
    for folder, figure in (
        (emotion_checkpoint, f"{100 * emotion['scores']['test']['weighted_f1']:.2f} ["),
        (quality_checkpoint, f"{quality['scores']['test']['csat']['nmd']:.4f} ["),
    ):
        runs = tmp_path / folder.name
        kept_runs("--runs", runs, "keep", folder, "corpus/tiny")
        lines = (runs / "corpus" / "tiny" / "seed-42.jsonl").read_text().splitlines()
        assert {key for line in lines for key in json.loads(line)} == {"id", "predictions"}
        assert figure in kept_runs("--runs", runs, "score", corpus_file)


@pytest.mark.parametrize("corpus", ["meld", "emorynlp", "dailydialog"])
def test_the_docs_give_the_scores_of_the_kept_predictions(kept_runs, real_data, corpus):
    figures = re.findall(r"[\d.]+(?: ± [\d.]+)? \[\d[\d., ]+\]", kept_runs("score", real_data / corpus))
    docs = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert figures and [figure for figure in figures if figure not in docs] == []
