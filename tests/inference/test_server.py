"""The server in this process, and for its start and stop in a forked one on 127.0.0.1."""

import asyncio
import copy
import json
import multiprocessing
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection
from select import select

import httpx
import numpy as np
import pytest
import torch
import uvicorn
from fastapi import FastAPI

from hf_ted.cli.main import main
from hf_ted.inference.lines import TurnLine
from hf_ted.inference.server import app as server
from hf_ted.inference.server import connections, openapi
from hf_ted.inference.server.models import Question, ServedModels
from hf_ted.inference.server.output_ring import OutputRing
from hf_ted.inference.server.settings import Limits
from hf_ted.models.predictor_emotion import EmotionPredictor
from hf_ted.models.quality_results import CriterionResult
from tests import tiny
from tests.models.test_standalone import assert_same
from tests.processes import ROOT

RECORD = {"turns": [{"speaker": "customer", "text": "my box is late"}]}
EMOTION, QUALITY = Question("emotion", top_k=None), Question("quality", attention=True)


def talk(app, dialogue):
    async def run():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
            return await dialogue(client)

    return asyncio.run(run())


def post(app, path="/v1/emotion", **options):
    return talk(app, lambda client: client.post(path, **options))


@pytest.fixture
def encoded(both):
    """The number of tokens in each pass through the encoder."""
    passes = []
    hook = both[0].model.encoder.register_forward_hook(lambda *call: passes.append(call[2][0].shape[:2].numel()))
    yield passes
    hook.remove()


@pytest.mark.parametrize(
    ("task", "query", "flags"), [(0, "emotion?top_k=2", ["--top-k", 2]), (1, "quality?attention=1", ["--attention"])]
)
def test_the_answer_is_the_line_of_predict(cli, both, tmp_path, task, query, flags):
    both[task].save_pretrained(tmp_path / "model")
    app = server.create_app(*both, Limits())
    messages = (ROOT / "tests" / "samples" / "12_openai.jsonl").read_text(encoding="utf-8").splitlines()[0]
    for body in (messages, json.dumps({**RECORD, "team": "half an emoji \ud83d"})):
        (tmp_path / "one.jsonl").write_text(body, encoding="utf-8")
        printed = cli(
            "predict", tmp_path / "one.jsonl", "--model", tmp_path / "model", "--precision", "float32", *flags
        )
        answer = post(app, f"/v1/{query}", content=body).json()
        assert_same(json.loads(printed.out), answer)
        assert_same(answer, json.loads(printed.out))
        assert_same(answer, (openapi.Emotions, openapi.Quality)[task](**answer).model_dump())


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"turns": ["caf\xe9"]}', 400, "not UTF-8"),
        (b"[" * 4000, 400, "nested deeper"),
        (b'{"turns": ["hi"], "a": ' + b"[" * 200 + b"]" * 200 + b"}", 422, "nested deeper"),
        (b'{"text": "hi"}', 422, "no list of messages"),
        (b'{"turns": [{"speaker": "Ann"}]}', 422, "The columns are 'speaker'. Send one"),
        (b"null", 422, "no list of messages"),
        (b'{"turns": [{"text": "hi"}, 5]}', 422, "message 2"),
        (b'{"messages": [{"role": "system", "content": "Be nice."}]}', 422, "has no turns"),
        (b" " * 5001, 413, "5,000 bytes"),
        (json.dumps({"turns": ["hi"] * 11}), 413, "11 messages"),
        (json.dumps({"turns": ["a" * 101]}), 413, "101 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_a_4xx_that_names_the_cause(both, body, status, cause):
    answer = post(server.create_app(*both, Limits(5000, 10, 100)), content=body)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_other_refusals(both):
    async def endless():
        while True:
            yield b" " * 100

    app = server.create_app(both[0], None, Limits(max_bytes=500))
    assert post(app, content=endless()).status_code == 413
    assert "top_k" in post(app, "/v1/emotion?top_k=0", json=RECORD).json()["detail"]
    assert "no quality model" in post(app, "/v1/quality", json=RECORD).json()["detail"]


def test_a_token_guards_the_models_but_not_health_or_the_docs(both):
    app = server.create_app(*both, Limits(), "secret")
    for path in ("/v1/emotion", "/v1/quality"):
        headers = [
            {},
            *({"Authorization": x} for x in (b"Bearer wrong", b"Bearer \xe9", b"Basic secret", b"Bearer secret")),
        ]
        assert [post(app, path, json=RECORD, headers=x).status_code for x in headers] == [401, 401, 401, 401, 200]
    assert talk(app, lambda client: client.get("/health")).json()["models"] == ["emotion", "quality"]
    route = talk(app, lambda client: client.get("/openapi.json")).json()["paths"]["/v1/quality"]["post"]
    for example in route["requestBody"]["content"]["application/json"]["examples"].values():
        assert post(app, json=example["value"], headers=headers[-1]).status_code == 200


def test_requests_are_batched_overload_is_refused_and_a_failure_stays_its_own(both, monkeypatch, caplog):
    batches, release, answer = [], threading.Event(), ServedModels.answer

    def slow(self, question, conversations):
        batches.append(len(conversations))
        release.wait(60)
        if any(conversation["id"] == "faulty" for conversation in conversations):
            raise KeyError(conversations[0]["turns"][0]["text"])
        return answer(self, question, conversations)

    async def crowd(client):
        def send(name):
            return asyncio.create_task(client.post("/v1/emotion", json={**RECORD, "id": name}))

        sent = [send("first")]
        while not batches:
            await asyncio.sleep(0.01)
        sent += map(send, ["a", "faulty", "b", "too many"])
        await asyncio.wait(sent, return_when=asyncio.FIRST_COMPLETED)
        assert (await client.get("/health")).status_code == 200
        release.set()
        return await asyncio.gather(*sent)

    monkeypatch.setattr(ServedModels, "answer", slow)
    answers = talk(server.create_app(*both, Limits(max_requests=4)), crowd)
    assert [answer.status_code for answer in answers] == [200, 200, 500, 200, 503]
    assert (batches, answers[3].json()["id"], answers[4].headers["Retry-After"]) == ([1, 3, 1, 1, 1], "b", "1")
    assert "KeyError" in caplog.text and "late" not in caplog.text


def test_growing_conversations_cost_their_new_turns_in_one_pass_for_both_models(both, encoded):
    chats, models = [tiny.conversation(25, seed=seed) for seed in (1, 2, 3)], ServedModels(*both, 2**24)
    expected = both[0](chats, top_k=None), both[1](chats, output_attentions=True)
    at_once = sum(encoded) / 2
    encoded.clear()
    for end in range(1, 26):
        answers = [models.answer(question, [chat[:end] for chat in chats]) for question in (EMOTION, QUALITY)]
    assert_same(list(expected), answers)
    assert len(encoded) == 25 and sum(encoded) <= at_once


def test_an_edited_conversation_is_not_taken_for_the_one_in_the_cache(both):
    chat, models = tiny.conversation(4), ServedModels(*both, 2**24)
    edits = [{"text": "hello"}, {"speaker": "Ann"}, {"speaker": "agent"}, {"speaker": "customer"}]
    for edited in (
        [*chat[:n], chat[n] | edit, *chat[n + 1 :], *more] for n in (0, 3) for edit in edits for more in ([], ["hi"])
    ):
        models.answer(EMOTION, [chat])
        assert_same(both[0]([edited], top_k=None), models.answer(EMOTION, [edited]))


@pytest.mark.parametrize(
    "settings", [{}, {"context": "both"}, {"encoding": "per_turn"}, {"attn_implementation": "eager"}]
)
def test_every_kind_of_model_answers_alike_from_a_bounded_cache(encoder, both, settings):
    emotion, quality = tiny.ted(encoder, window=32, **settings), both[1] if settings else tiny.han(encoder)
    models = ServedModels(emotion, quality, 100_000)
    for end in (1, 2, 3, 9, 10, 10):
        chats = [tiny.conversation(10, seed=seed)[:end] for seed in (0, 0, 1, 2, 3)] + [[]]
        assert_same(emotion(chats, top_k=None), models.answer(EMOTION, chats))
        assert_same(quality(chats, output_attentions=True), models.answer(QUALITY, chats))
    runners = [predictor.runner for predictor in models.predictors.values()]
    assert 0 < sum(runner.states.currsize + runner.outputs.numbers.nbytes for runner in runners) <= 100_000


def test_the_ring_gives_back_what_it_was_given_and_keeps_what_is_in_use():
    ring, chance = OutputRing(8000), np.random.default_rng(0)
    arrays = {bytes([n]): chance.random((chance.integers(1, 40), 5), np.float32) for n in range(200)}
    for key, array in arrays.items():
        ring.put(key, array)
        assert np.array_equal(ring.get(b"\0"), arrays[b"\0"])
    kept = {key: found for key in arrays if (found := copy.deepcopy(ring).get(key)) is not None}
    assert 5 < len(kept) < 30 and all(np.array_equal(found, arrays[key]) for key, found in kept.items())


@pytest.mark.parametrize("flag", ["--model", "--starter"])
def test_a_joint_model_is_served_with_one_pass_for_both_halves(cli, both, tmp_path, monkeypatch, flag):
    served, passes = [], []
    monkeypatch.setattr(server, "create_app", lambda *arguments: served.extend(arguments[:2]))
    monkeypatch.setattr(server, "serve", lambda *_: None)
    cli("serve", flag, tiny.save_joint(both, tmp_path), "--port", 0, "--precision", "float32")
    for encoder in {pipeline.model.encoder for pipeline in served}:
        encoder.register_forward_hook(lambda *_: passes.append(1))
    models, chats = ServedModels(*served, 2**24), [tiny.conversation(3)]
    assert_same(both[0](chats, top_k=None), models.answer(EMOTION, chats))
    assert_same(both[1](chats, output_attentions=True), models.answer(QUALITY, chats))
    assert len(passes) == 1


def test_the_schema_has_every_field_of_a_turn_and_of_a_criterion():
    assert openapi.Turn.model_fields.keys() == TurnLine.__annotations__.keys() - {"vector"}  # never served
    assert openapi.Criterion.model_fields.keys() == CriterionResult.__annotations__.keys()


def test_unfinished_headers_end_a_connection_and_a_slow_answer_does_not(monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.3)
    app, start = FastAPI(), b"GET / HTTP/1.1\r\nHost: test\r\n"

    @app.get("/")
    async def slow():
        await asyncio.sleep(0.6)

    def until_closed(first, then=b""):
        with socket.create_connection(listener.getsockname(), timeout=30) as client, suppress(ConnectionError):
            client.sendall(first)
            for _ in range(300):
                if not select([client], [], [], 0.1)[0]:
                    client.sendall(then)
                elif part := client.recv(1000):
                    received.append(part)
                else:
                    return
            pytest.fail("The connection stayed open.")

    received, servers, run = [], [], uvicorn.Server.run
    monkeypatch.setattr(uvicorn.Server, "run", lambda self, sockets: servers.append(self))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with server.listen("127.0.0.1", 0) as listener, ThreadPoolExecutor() as threads:
        server.serve(app, listener)
        threads.submit(run, servers[0], [listener])
        try:
            until_closed(b"")
            until_closed(start + b"X-Slow: ", b"a")
            assert not received
            until_closed(start + b"\r\n" + start + b"X-Slow: ", b"a")
            assert b"".join(received).count(b"200 OK") == 1
        finally:
            servers[0].should_exit = True


def test_mistakes_in_starting_are_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another --host or --port" in cli("serve", "--port", taken.getsockname()[1], status=2).err
    assert "empty" in cli("serve", "--token", "", status=2).err


@pytest.mark.skipif(not hasattr(os, "fork") or torch.accelerator.is_available(), reason="needs fork")
def test_sigterm_lets_a_request_finish_and_no_text_is_logged(both, tmp_path, capfd):
    both[0].save_pretrained(tmp_path)
    context = multiprocessing.get_context("fork")
    addresses, arrived, release = context.Queue(), context.Event(), context.Event()

    def command():
        finish, serve = EmotionPredictor.finish, server.serve
        EmotionPredictor.finish = lambda *args, **options: (arrived.set(), release.wait(60), finish(*args, **options))[
            2
        ]
        server.serve = lambda app, listener: (addresses.put(listener.getsockname()), serve(app, listener))
        raise SystemExit(main(["serve", "--model", str(tmp_path), "--port", "0"]))

    def ask(path):
        connection = HTTPConnection(*address, timeout=60)
        connection.request("POST", path, json.dumps(RECORD))
        return connection.getresponse().status

    process = context.Process(target=command)
    process.start()
    try:
        address = addresses.get(timeout=60)
        assert (address[0], ask("/late?late")) == ("127.0.0.1", 404)
        with ThreadPoolExecutor() as threads:
            in_flight = threads.submit(ask, "/v1/emotion")
            assert arrived.wait(60)
            os.kill(process.pid, signal.SIGTERM)
            process.join(0.5)
            release.set()
            assert in_flight.result() == 200
        process.join(60)
        assert process.exitcode == 0 and "late" not in "".join(capfd.readouterr())
    finally:
        process.kill()
