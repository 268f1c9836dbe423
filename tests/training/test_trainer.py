"""Both models on the stock Trainer."""

import pytest
import torch
from datasets import Dataset
from transformers import Trainer, TrainingArguments

from hf_ted import HanCollator, InputError, TedCollator
from hf_ted.training import sentence_cache
from hf_ted.training.sentence_cache import SentenceCache
from tests import tiny

RECORDS = tiny.corpus(8)


def trainer_for(pipe, folder, records=RECORDS, **arguments):
    config = pipe.model.config
    targets = {"label2id": config.label2id} if config.model_type == "ted" else {"criteria": config.criteria}
    rows = Dataset.from_dict(dict(pipe.tokenizer.encode_conversations(records, **targets)))
    args = TrainingArguments(folder, use_cpu=True, save_strategy="no", report_to="none", disable_tqdm=True, **arguments)
    return Trainer(pipe.model, args, train_dataset=rows, processing_class=pipe.tokenizer)


MODELS = {
    "ted": lambda encoder: tiny.ted(encoder, dropout=0.0),
    "ted with class weights": lambda encoder: tiny.ted(encoder, dropout=0.0, class_weights=[0.2, 1.0, 5.0]),
    "han": lambda encoder: tiny.han(encoder, {"csat": range(1, 6), "fast": [0, 1]}, dropout=0.0, freeze_encoder=False),
}


@pytest.mark.parametrize("name", MODELS)
def test_accumulation_gives_the_gradient_of_the_one_large_batch(encoder, tmp_path, name):
    records = [{**each, "ratings": {**each["ratings"], "fast": [1] * (n % 3 == 0)}} for n, each in enumerate(RECORDS)]
    records[2] = {"turns": [{"speaker": "agent", "text": "hi"}]}
    step = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0.0}

    reference = trainer_for(MODELS[name](encoder), tmp_path, records)
    reference.model.train()(**reference.data_collator(list(reference.train_dataset))).loss.backward()
    expected = [weight.detach() - weight.grad for weight in reference.model.parameters()]
    for size, passes in ((8, 1), (1, 8), (3, 3)):
        sizes = {"per_device_train_batch_size": size, "gradient_accumulation_steps": passes}
        trainer = trainer_for(MODELS[name](encoder), tmp_path, records, **step, **sizes)
        trainer.train()
        tiny.assert_close([weight.detach() for weight in trainer.model.parameters()], expected, 1e-4)


@pytest.mark.parametrize("encoding", ["shared", "per_turn"])
@pytest.mark.parametrize("batch_size", [1, 3, 7, 100])
def test_evaluation_counts_every_turn_once(encoder, tmp_path, encoding, batch_size):
    pipe = tiny.ted(encoder, encoding=encoding, window=24)
    trainer = trainer_for(pipe, tmp_path, per_device_eval_batch_size=batch_size)
    logits, labels, _ = trainer.predict(trainer.train_dataset)
    assert [tiny.LABELS[n] for n in labels[labels >= 0]] == [turn["label"] for r in RECORDS for turn in r["turns"]]
    expected = torch.cat([tiny.scores(pipe, record) for record in RECORDS])
    tiny.assert_close(torch.tensor(logits[labels >= 0]).softmax(-1), expected)


@pytest.mark.parametrize("in_context", [False, True])
def test_cached_sentence_vectors_give_the_logits_of_the_tokens(encoder, tmp_path, monkeypatch, in_context):
    pipe = tiny.han_on(tiny.ted(encoder, unit="sentence", speaker_marks="side")) if in_context else tiny.han(encoder)
    monkeypatch.setattr(sentence_cache, "SENTENCES_PER_CALL", 5)
    monkeypatch.setattr(sentence_cache, "CONVERSATIONS_PER_CALL", 3)
    rows = trainer_for(pipe, tmp_path).train_dataset
    cache = SentenceCache(pipe.model, pipe.tokenizer, {"train": rows})
    plain = pipe.model(**HanCollator(pipe.tokenizer)(list(rows)))
    tiny.assert_close(pipe.model(**cache(list(cache.datasets["train"]))).logits, plain.logits)


def test_the_collator_says_when_conversations_were_not_mapped(encoder):
    with pytest.raises(InputError, match="Map the dataset"):
        TedCollator(tiny.ted(encoder).tokenizer)(RECORDS)


@pytest.mark.parametrize(("name", "title"), [("fsdp", "FSDP"), ("deepspeed", "DeepSpeed")])
def test_split_weights_are_refused_from_a_flag_or_from_accelerates_config(train, tmp_path, monkeypatch, name, title):
    assert f"{title} is not supported" in train(f"--{name}", "full_shard", status=2).err
    monkeypatch.setenv(f"ACCELERATE_USE_{name.upper()}", "true")
    assert f"{title} is not supported" in train(task="quality", status=2).err
    assert not (tmp_path / "run").exists()
