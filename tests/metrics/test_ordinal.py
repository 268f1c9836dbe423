import json

import numpy as np
import pytest

from hf_ted import NMD, RSNOD, InputError, read_conversations
from hf_ted.evaluation.baselines import popularity, training_constants, uniform
from hf_ted.metrics.ordinal import DISTANCES, nmd, rsnod
from hf_ted.models.criteria import histogram


def test_distances_agree_with_a_case_worked_by_hand():
    pair = {"predictions": [[2, 2, 0]], "references": [[0, 0, 19]]}
    # p - q = (0.5, 0.5, -1), so DW = (2.25, 1.25, 0.75).
    assert NMD().compute(**pair) == {"nmd": 0.75}
    assert RSNOD().compute(**pair)["rsnod"] == pytest.approx(((1.75 + 0.75) / 4) ** 0.5)


def test_rsnod_jumps_at_zero_also_through_the_metric_class():
    exact, smoothed = (RSNOD().compute(predictions=[[0.5, 0.5, tail]], references=[[1, 0, 0]]) for tail in (0, 1e-200))
    assert smoothed["rsnod"] - exact["rsnod"] > 0.05


@pytest.mark.parametrize("prediction", [[0, 0, 0], [-0.1, 0.6, 0.5], [0.5, 0.5], [], [float("nan"), 1, 1]])
def test_what_is_no_distribution_is_refused(prediction):
    for distance in (nmd, rsnod):
        with pytest.raises(InputError):
            distance(prediction, [1, 1, 1])


def test_constant_baselines():
    rated = [{"ratings": {"s": scores}} for scores in ([1, 2], [2], [2, 3, 3, 3], [])]
    constants = training_constants(rated, {"s": [1, 2, 3]})["s"]
    assert constants["training_mean"] == pytest.approx([0.5 / 3, 1.75 / 3, 0.75 / 3])
    assert constants["training_median"] == [0, 1, 0]
    assert popularity(np.array([[0.4, 0.2, 0.4]])).tolist() == [[0.5, 0, 0.5]]


def test_both_metrics_agree_with_the_official_scorer(real_data):
    pairs = json.loads((real_data / "stc3" / "metric_vectors.json").read_text())["pairs"]
    assert len(pairs) > 200
    for name, metric in (("nmd", NMD()), ("rsnod", RSNOD())):
        official = [pair[name] for pair in pairs]
        assert [DISTANCES[name](pair["pred"], pair["truth"]) for pair in pairs] == pytest.approx(official, abs=1e-12)
        mean = metric.compute(
            predictions=[pair["pred"] for pair in pairs], references=[pair["truth"] for pair in pairs]
        )
        assert mean[name] == pytest.approx(np.mean(official), abs=1e-12)


def test_a_submission_scores_as_with_the_official_scorer(real_data, cli, tmp_path):
    case = json.loads((real_data / "stc3" / "metric_vectors.json").read_text())["submission_level"]
    for name in ("truth", "submission"):
        (tmp_path / f"{name}.json").write_text(json.dumps(case[name]))
    ours = json.loads(
        cli("evaluate", tmp_path / "truth.json", "--submission", tmp_path / "submission.json", "--json").out
    )
    for official, suffix in (("stc3_mean", ""), ("dialeval_neg_log2", "_minus_log2")):
        for metric, by_criterion in case["results"][0][official]["quality"].items():
            assert {name: ours[name][metric + suffix] for name in "ASE"} == pytest.approx(by_criterion, abs=1e-12)


def test_the_papers_table_1_baselines_come_from_the_real_ratings(real_data):
    references = np.array([histogram(each, "A", range(-2, 3)) for each in read_conversations(real_data / "stc3")])
    figures = [
        round(distance(baseline(references), references).mean(), 4)
        for baseline in (uniform, popularity)
        for distance in DISTANCES.values()
    ]
    assert figures == [0.1855, 0.2478, 0.1677, 0.2532]
