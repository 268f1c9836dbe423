"""Tiny random encoders of each family, and invented conversations. Nothing here needs a network."""

import json
import random
import string

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoConfig, AutoModel, BertTokenizer, RobertaTokenizer, XLMRobertaTokenizer

from hf_ted import HanForDialogueQuality, HanTokenizer, TedForConversationEmotion, TedTokenizer
from hf_ted.inference.registration import KINDS

FAMILIES = ("bert", "distilbert", "modernbert", "roberta", "xlm-roberta")
LABELS = ["anger", "joy", "neutral"]
CUES = {"anger": "awful", "joy": "great", "neutral": "okay"}
FILLERS = ["the", "order", "is", "late", "my", "box", "came", "today"]
WORDS = [*CUES.values(), *FILLERS, "hello", "there", "hi", "bye"]
CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation + "你好谢。！"
# Large weights, so that a token which leaks into another's vector moves the scores visibly.
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.3}


def _tokenizer(family):
    if family in ("roberta", "modernbert"):
        tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet())]
        merges = list(dict.fromkeys((f"Ġ{word[:n]}", word[n]) for word in WORDS for n in range(len(word))))
        tokens += ["".join(merge) for merge in merges] + ["<mask>"]
        return RobertaTokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=merges)
    if family == "xlm-roberta":
        pieces = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")] + [(f"▁{w}", -2.0) for w in WORDS]
        pieces += [(character, -5.0) for character in "▁" + CHARACTERS + string.ascii_uppercase]
        return XLMRobertaTokenizer(vocab=[*pieces, ("<mask>", 0.0)])
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *CHARACTERS, *(f"##{c}" for c in CHARACTERS)]
    return BertTokenizer(vocab={token: n for n, token in enumerate(tokens)})


def save_encoder(family, folder):
    tokenizer = _tokenizer(family)
    settings = {"intermediate_size": 32, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    if family == "distilbert":
        settings = {"hidden_dim": 32, "dropout": 0.0, "attention_dropout": 0.0}
    elif family == "modernbert":
        ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "cls", "sep")}
        settings = {"intermediate_size": 32, "local_attention": 8, "global_attn_every_n_layers": 2, **ids}
    elif "roberta" in family:
        settings |= {"max_position_embeddings": 514, "type_vocab_size": 1}
    config = AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **SIZES, **settings
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def ted(encoder, **settings):
    """A pipeline around a newly wrapped model, whose random head passes for a trained one."""
    torch.manual_seed(0)
    settings = {"initializer_range": 0.3, "trained": True, **settings}
    model = TedForConversationEmotion.from_encoder(encoder, LABELS, **settings)
    return KINDS["ted"].pipeline(model, TedTokenizer.from_encoder(encoder, config=model.config), device="cpu")


def han(encoder, criteria=None, **settings):
    torch.manual_seed(0)
    sizes = {"recurrent_size": 6, "attention_size": 5, "word_vector_size": 8, "initializer_range": 0.5, "trained": True}
    model = HanForDialogueQuality.from_encoder(encoder, criteria or {"csat": [1, 2, 3, 4, 5]}, **sizes | settings)
    return KINDS["han"].pipeline(model, HanTokenizer.from_encoder(encoder), device="cpu")


def han_on(emotion):
    """A HAN that reads sentences in context with this pipeline's encoder, as the support starter's does."""
    torch.manual_seed(0)
    sizes = {
        "recurrent_size": 6,
        "attention_size": 5,
        "initializer_range": 0.5,
        "trained": True,
        "position_means": True,
    }
    model = HanForDialogueQuality.from_ted(emotion.model, {"csat": [1, 2, 3, 4, 5]}, **sizes)
    return KINDS["han"].pipeline(model, HanTokenizer.from_ted(emotion.tokenizer), device="cpu")


def save_joint(pipelines, folder):
    for pipeline, half in zip(pipelines, ("emotion", "quality"), strict=True):
        pipeline.save_pretrained(folder / half)
    return folder


def conversation(turns, seed=0, speakers=("customer", "agent"), labels=LABELS):
    """Turns in which one word gives the label away."""
    chance = random.Random(seed)
    return [
        {
            "speaker": chance.choice(speakers),
            "text": " ".join([*chance.choices(FILLERS, k=chance.randint(0, 5)), CUES[label]]),
            "label": label,
        }
        for label in chance.choices(labels, k=turns)
    ]


def corpus(size=40):
    """Labelled conversations in three splits. The rating follows the conversation's prevailing mood."""
    records = []
    for number in range(size):
        mood = LABELS[number % 3]
        turns = conversation(1 + number % 7, seed=number, labels=[mood] * 9 + LABELS)
        rating = {"anger": [1, 2], "neutral": [3], "joy": [5, 5, 4]}[mood]
        split = {3: "validation", 4: "test"}.get(number % 5, "train")
        records.append({"id": f"c{number}", "turns": turns, "ratings": {"csat": rating}, "split": split})
    return records


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return str(path)


def probabilities(results):
    """`[turns, labels]` from the results of `top_k=None`."""
    return torch.tensor([[turn["scores"][label] for label in sorted(turn["scores"])] for turn in results])


def scores(pipeline, turns, **options):
    return probabilities(pipeline(turns, top_k=None, **options))


def distribution(result):
    return torch.tensor([share for scored in result.values() for share in scored["distribution"].values()])


def assert_close(first, second, tolerance=2e-5):
    torch.testing.assert_close(first, second, atol=tolerance, rtol=0)
