"""Writing and reading invented, model-written files in the layout of a corpus."""

import json

from hf_ted.data.corpora import find_corpus


def write(folder, files):
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def read(path, key, variant=None):
    corpus = find_corpus(path)
    assert corpus.key == key
    return list(corpus.read(path, variant))


def said(conversation):
    return [(turn["speaker"], turn["text"], turn.get("label")) for turn in conversation["turns"]]


def splits(conversations):
    return [(conversation["id"], conversation.get("split")) for conversation in conversations]
