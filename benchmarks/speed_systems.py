"""The systems that speed.py compares. Each function builds one, warms it up, and returns a trial for each variant."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import sdpa_kernel
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from hf_ted import (
    ConversationEmotionPipeline,
    DialogueQualityPipeline,
    HanForDialogueQuality,
    HanTokenizer,
    TedConfig,
    TedForConversationEmotion,
    TedTokenizer,
)
from hf_ted.data.splits import Splits
from hf_ted.models import encoder_routes
from hf_ted.models.devices import resolve_precision
from hf_ted.models.torch_runner import GPU_ATTENTION
from hf_ted.models.vocabulary import STRAIGHT_QUOTES
from hf_ted.training.best_epoch import BestEpoch
from hf_ted.training.emotion import EmotionTask
from hf_ted.training.job import Job
from hf_ted.training.trainer import build_trainer, training_arguments

LABELS = ["anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"]

Trial = Callable[[], float]  # does the work once, and returns the seconds that it took


@dataclass
class Setup:
    encoder: str
    device: str
    precision: str
    random_weights: bool
    seconds: float
    rounds: int

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, resolve_precision(self.precision, self.device))

    def load(self, auto_class: Any, **settings: Any) -> Any:
        config = AutoConfig.from_pretrained(self.encoder, **settings)
        if self.random_weights:
            with torch.device(self.device):
                return auto_class.from_config(config, dtype=self.dtype).eval()
        return auto_class.from_pretrained(self.encoder, config=config, dtype=self.dtype).to(self.device)

    def time_once(self, work: Callable[[], Any]) -> float:
        start = time.perf_counter()
        work()
        if self.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    def trial(self, work: Callable[..., Any], *inputs: Any) -> Trial:
        return partial(self.time_once, partial(work, *inputs))


def ted_pipeline(setup: Setup, encoding: str) -> Any:
    """As `hf_ted.load` gives it: float32 weights, whatever it computes in."""
    tokenizer = TedTokenizer.from_encoder(setup.encoder, encoding=encoding)
    if setup.random_weights:
        text_config = AutoConfig.from_pretrained(setup.encoder, vocab_size=len(tokenizer))
        with torch.device(setup.device):
            config = TedConfig(text_config=text_config, id2label=dict(enumerate(LABELS)), encoding=encoding)
            model = TedForConversationEmotion(config).eval()
    else:
        model = TedForConversationEmotion.from_encoder(setup.encoder, LABELS, tokenizer=tokenizer)
    emotion = ConversationEmotionPipeline(model, tokenizer, device=setup.device, precision=setup.precision)
    emotion(["Warming", "up."])
    return emotion


def ted(setup: Setup, conversations: list[Any], encoding: str) -> list[Trial]:
    return [setup.trial(ted_pipeline(setup, encoding), conversations)]


def stock_pipeline(setup: Setup, conversations: list[Any]) -> list[Trial]:
    """`text-classification` on single turns, sorted by length beforehand, at several batch sizes."""
    tokenizer = AutoTokenizer.from_pretrained(setup.encoder)
    model = setup.load(AutoModelForSequenceClassification, num_labels=len(LABELS))
    classify = pipeline("text-classification", model=model, tokenizer=tokenizer, device=setup.device, truncation=True)
    texts = [turn["text"].translate(STRAIGHT_QUOTES) for each in conversations for turn in each["turns"]]
    texts.sort(key=lambda text: len(tokenizer.tokenize(text)))
    classify(texts[:8])
    sizes = (16, 32, 64, 128) if setup.device == "cpu" else (64, 128, 256, 512, 1024)
    # On a GPU it gets the better of the two choices of attention kernels too.
    kernels = [nullcontext] if setup.device == "cpu" else [nullcontext, lambda: sdpa_kernel(GPU_ATTENTION)]

    def run(size: int, kernel: Callable[[], Any]) -> None:
        with kernel():
            classify(texts, batch_size=size)

    return [setup.trial(run, size, kernel) for size in sizes for kernel in kernels]


def bare_encoder(setup: Setup, conversations: list[Any]) -> list[Trial]:
    """The shared encoding's tokens with no padding, mask or head, cut into equal rows that need as much attention."""
    rows = TedTokenizer.from_encoder(setup.encoder).encode_conversations(conversations)["input_ids"]
    tokens = torch.tensor([token for row in rows for token in row])
    width = round(sum(len(row) ** 2 for row in rows) / len(tokens))
    return _encode_unpadded(setup, list(tokens.split(width)))


def bare_sentences(setup: Setup, conversations: list[Any]) -> list[Trial]:
    """HAN's sentences, already tokenised, in batches of equal length."""
    rows = HanTokenizer.from_encoder(setup.encoder).encode_conversations(conversations)
    pairs = zip(rows["input_ids"], rows["sentence_lengths"], strict=True)
    return _encode_unpadded(setup, [part for ids, lengths in pairs for part in torch.tensor(ids).split(lengths)])


def _encode_unpadded(setup: Setup, rows: list[torch.Tensor]) -> list[Trial]:
    encoder = setup.load(AutoModel)
    encoder.pooler = None

    def batches(budget: int) -> list[torch.Tensor]:
        stacks = (torch.stack(list(alike)) for _, alike in groupby(sorted(rows, key=len), key=len))
        # [TURN] lies just past the plain encoder's vocabulary.
        ids = (stack.clamp(max=encoder.config.vocab_size - 1).to(setup.device) for stack in stacks)
        return [batch for stack in ids for batch in stack.split(max(1, budget // stack.shape[1]))]

    @torch.no_grad()
    def run(prepared: list[torch.Tensor]) -> None:
        for batch in prepared:
            encoder(input_ids=batch)

    choices = [batches(budget) for budget in ((512, 1024, 2048) if setup.device == "cpu" else (16_384, 65_536))]
    run(choices[0][:1])
    return [setup.trial(run, prepared) for prepared in choices]


def han(setup: Setup, conversations: list[Any]) -> list[Trial]:
    model = HanForDialogueQuality.from_encoder(setup.encoder, {"A": range(-2, 3)})
    tokenizer = HanTokenizer.from_encoder(setup.encoder)
    quality = DialogueQualityPipeline(model, tokenizer, device=setup.device, precision=setup.precision)
    quality(conversations[0])
    return [setup.trial(quality, conversations)]


def latest_turn(setup: Setup, conversations: list[Any], cached: bool) -> list[Trial]:
    """The median time for the turn that follows 400 tokens, over ten such places in the data."""
    emotion = ted_pipeline(setup, "shared")
    turns = cycle(turn for conversation in conversations for turn in conversation["turns"])

    def one_place() -> float:
        history = [next(turns)]
        while len(emotion.tokenizer.encode_conversations([history])["input_ids"][0]) < 400:
            history += islice(turns, 1)
        new, live = next(turns), emotion.live(history[:-1])
        live.add(history[-1])
        return setup.time_once(lambda: live.add(new) if cached else emotion([*history, new]))

    return [lambda: statistics.median(one_place() for _ in range(10))]


def training_step(setup: Setup, conversations: list[Any], our_dropout: bool) -> list[Trial]:
    """One step on one batch, in float32."""
    if not our_dropout:
        encoder_routes.attention = torch.nn.functional.scaled_dot_product_attention  # no other system is here
    emotion = ted_pipeline(setup, "shared")
    model, optimizer = emotion.model.train(), torch.optim.AdamW(emotion.model.parameters(), fused=True)
    labelled = [[{**turn, "label": "neutral"} for turn in each["turns"]] for each in conversations]
    rows = emotion.tokenizer.encode_conversations(labelled, label2id=model.config.label2id, return_tensors="pt")

    def step() -> None:
        model(**rows.to(setup.device)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    return [setup.trial(step)]


def training_epoch(setup: Setup, conversations: list[Any], encoding: str) -> list[Trial]:
    """One epoch of the default recipe on the Trainer, without evaluation or saving."""
    flags = {"num_train_epochs": 1, "eval_strategy": "no", "save_strategy": "no", "use_cpu": setup.device == "cpu"}
    splits = Splits([*conversations, {**conversations[0], "split": "validation"}])

    def epoch() -> float:
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
            encoder = setup.encoder
            if setup.random_weights:  # training takes its encoder from a folder
                encoder = str(Path(folder, "encoder"))
                AutoModel.from_config(AutoConfig.from_pretrained(setup.encoder)).save_pretrained(encoder)
                AutoTokenizer.from_pretrained(setup.encoder).save_pretrained(encoder)
            job = Job(
                "emotion",
                Path(folder),
                encoder,
                settings={"encoding": encoding},
                arguments=flags,
                precision=setup.precision,
            )
            task = EmotionTask(job, splits)
            datasets = task.encode()
            args = training_arguments(task, datasets["train"], processes=1)
            return setup.time_once(build_trainer(task, args, datasets, BestEpoch(Path(folder, "best"), None)).train)

    return [epoch]
