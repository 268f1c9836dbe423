"""Precision, threads, long chats, and as much of the GPU path as a CPU can show."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoConfig

from hf_ted import InputError
from hf_ted.models import pools
from hf_ted.models.devices import resolve_precision
from hf_ted.models.encoder_routes import CACHE_STEP
from hf_ted.models.sequences import Sequences
from hf_ted.models.torch_runner import device_batch_tokens
from tests import tiny
from tests.models.test_standalone import assert_same

CONVERSATIONS = [tiny.conversation(turns, seed=turns) for turns in (1, 7, 90, 3, 20, 60, 80)]
BOTH = pytest.mark.parametrize("build", [tiny.ted, tiny.han])


@pytest.mark.parametrize(
    ("feature", "best"), [("avx2", "float32"), ("avx512_bf16", "bfloat16"), ("amx_bf16", "bfloat16")]
)
def test_auto_is_bfloat16_only_where_the_processor_has_it_and_never_a_cpus_default(encoder, monkeypatch, feature, best):
    assert feature in torch.cpu.get_capabilities() or torch.cpu.get_capabilities()["architecture"] != "x86_64"
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {feature: True})
    pipe = tiny.ted(encoder)

    def chosen(**options):
        return type(pipe)(pipe.model, pipe.tokenizer, device="cpu", **options).precision

    assert (resolve_precision("auto", "cpu"), chosen(precision="auto")) == (best, best)
    assert chosen() == "float32"
    with pytest.raises(InputError, match="precision"):
        chosen(precision="half")


@BOTH
def test_bfloat16_agrees_within_rounding_and_leaves_the_weights(encoder, build):
    exact = build(encoder, initializer_range=0.1)
    rounded = type(exact)(exact.model, exact.tokenizer, device="cpu", precision="bfloat16")
    scores = tiny.scores if build is tiny.ted else lambda pipe, turns: tiny.distribution(pipe(turns))
    assert 0 < (scores(rounded, CONVERSATIONS[4]) - scores(exact, CONVERSATIONS[4])).abs().max() < 0.02
    assert rounded.model.dtype == torch.float32
    if build is tiny.ted:
        live = rounded.live()
        results = [live.add(turn, top_k=None) for turn in CONVERSATIONS[4]]
        tiny.assert_close(tiny.probabilities(results), scores(exact, CONVERSATIONS[4]), 0.02)


@BOTH
def test_a_thread_that_finishes_does_not_turn_dropout_back_on_for_another(encoder, build):
    pipe = build(encoder, dropout=0.5)
    expected, inside, may_go = pipe(CONVERSATIONS[1]), threading.Semaphore(0), [threading.Event(), threading.Event()]
    gates = iter(may_go)

    def wait(*_):
        gate = next(gates)
        inside.release()
        assert gate.wait(30)

    pipe.model.train().get_input_embeddings().register_forward_hook(wait)
    with ThreadPoolExecutor(2) as threads:
        calls = []
        for _ in may_go:
            calls.append(threads.submit(pipe, CONVERSATIONS[1]))
            assert inside.acquire(timeout=30)
        for gate, call in zip(may_go, calls, strict=True):
            gate.set()
            assert call.result() == expected
    assert pipe.model.training


def test_threads_may_share_a_live_chat(encoder):
    pipe, turns = tiny.ted(encoder, window=48), tiny.conversation(40)
    chat = pipe.live()
    with ThreadPoolExecutor(8) as threads:
        added = sorted(zip(threads.map(chat.add, turns), turns, strict=True), key=lambda pair: pair[0]["index"])
    assert_same(pipe([turn for _, turn in added]), [result for result, _ in added])


@pytest.mark.parametrize("settings", [{}, {"encoding": "per_turn"}, {"unit": "sentence"}])
def test_a_long_live_chat_keeps_only_its_context_and_still_agrees(encoder, settings):
    pipe, turns = tiny.ted(encoder, window=32, **settings), tiny.conversation(150)
    chat = pipe.live(turns[:60])
    results = [*chat.extend(turns[60:100]), *map(chat.add, turns[100:])]
    assert_same(pipe(turns)[60:], results)
    assert sum(len(unit.ids) + 1 for unit in chat._units) < 3 * 32
    assert chat._cache is None or max(keys.shape[2] for keys in chat._cache.keys.values()) <= CACHE_STEP


def test_a_live_chat_survives_an_interrupted_turn_and_a_refused_list(encoder):
    pipe, turns = tiny.ted(encoder), tiny.conversation(4)
    chat = pipe.live()
    chat.add(turns[0])
    with pytest.raises(InputError):
        chat.extend([turns[1], 5])
    hook = pipe.model.encoder.encoder.layer[1].register_forward_pre_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        chat.add(turns[1])
    hook.remove()
    assert_same(pipe(turns)[1:], chat.extend(turns[1:]))


@BOTH
def test_batches_are_halved_when_memory_runs_out(encoder, build):
    pipe = build(encoder)
    expected, pipe.runner.batch_tokens, room = pipe(CONVERSATIONS), 8192, 600

    def fail(_, inputs):
        if inputs[0].numel() > room:
            raise torch.OutOfMemoryError("CUDA out of memory")

    pipe.model.get_input_embeddings().register_forward_pre_hook(fail)
    assert_same(expected, pipe(CONVERSATIONS))
    assert pipe.runner.batch_tokens == 512
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        pipe(CONVERSATIONS)


def test_a_devices_batches_follow_its_memory_and_the_encoders_size():
    small = AutoConfig.for_model("bert", hidden_size=384, num_attention_heads=12)
    large = AutoConfig.for_model("roberta", hidden_size=1024, num_attention_heads=16)
    sizes = [
        device_batch_tokens(config, gigabytes * 2**30) for config, gigabytes in ((large, 4), (small, 4), (large, 80))
    ]
    assert 512 == device_batch_tokens(large, 0) < sizes[0] < sizes[1] < sizes[2]


@BOTH
def test_a_device_gets_the_next_pool_before_the_last_is_read_and_an_error_loses_none(encoder, monkeypatch, build):
    pipe, events = build(encoder), []
    expected, pipe.runner.is_async = pipe(CONVERSATIONS), True
    monkeypatch.setattr(pools, "POOL_CONVERSATIONS", 3)
    for step in ("_forward", "postprocess"):
        run = getattr(pipe, step)
        monkeypatch.setattr(pipe, step, lambda *x, step=step, run=run, **y: events.append(step) or run(*x, **y))
    assert_same(expected, pipe(CONVERSATIONS))
    assert events == ["_forward", "_forward", "postprocess", "_forward", "postprocess", "postprocess"]
    results = pipe(iter([CONVERSATIONS[0]] * pools.FIRST_STREAMED_POOL + [[5]]))
    assert all(next(results) for _ in range(pools.FIRST_STREAMED_POOL))
    with pytest.raises(InputError):
        next(results)


@BOTH
def test_starting_a_pool_reads_nothing_back_from_the_device(encoder, build):
    """Tensors on the meta device have no values, so whatever would make a GPU wait for the host fails there."""
    pipe = build(encoder)
    pipe = type(pipe)(pipe.model, pipe.tokenizer, device="meta")
    assert pipe.runner.is_async and pipe._forward(pipe.preprocess(CONVERSATIONS)).batches


@pytest.mark.parametrize("system", ["han", "bl_lstm"])
def test_the_padded_recurrence_for_mps_agrees_with_the_packed_one(encoder, monkeypatch, system):
    pipe = tiny.han(encoder, system=system)
    expected = pipe(CONVERSATIONS[:5])
    monkeypatch.setattr(Sequences, "run", Sequences.run_padded)
    assert_same(expected, pipe(CONVERSATIONS[:5]))


@pytest.mark.filterwarnings("ignore:A turn is longer", "ignore:A sentence is too long")
def test_a_result_says_when_its_text_was_cut(encoder):
    turns = [("user", "late " * 30), ("assistant", "late " * 31), ("user", "late " * 511)]
    pipe = tiny.ted(encoder, window=32)
    for results in (pipe(turns), pipe.live().extend(turns)):
        assert [result.get("truncated") for result in results] == [None, True, True]
    assert not any("truncated" in result for result in tiny.ted(encoder, window=32, unit="sentence")(turns))
    attention = tiny.han(encoder)(turns, output_attentions=True)["attention"]
    assert [turn["sentences"][0].get("truncated") for turn in attention] == [None, None, True]
