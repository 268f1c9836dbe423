"""Use trained checkpoints with nothing but torch and transformers.

python examples/pipelines.py runs/meld runs/csat
"""

import sys

from transformers import pipeline

CONVERSATION = [
    {"speaker": "customer", "text": "My order arrived broken. Again!"},
    {"speaker": "agent", "text": "I am sorry. A new one ships today."},
    {"speaker": "customer", "text": "Wonderful, thank you!"},
]


def main(emotion_checkpoint: str, quality_checkpoint: str) -> None:
    emotion = pipeline("conversation-emotion", model=emotion_checkpoint, trust_remote_code=True)
    for result in emotion(CONVERSATION):
        text, signals = CONVERSATION[result["index"]]["text"], result.get("signals", [])  # where the model has any
        print(f"{result['label']:<9} {result['score']:.2f}  {text}", *signals)

    # A generator is read as it is needed, and the results come in its order.
    openings = (CONVERSATION[:length] for length in (1, 2, 3))
    print([turns[-1]["label"] for turns in emotion(openings)])

    quality = pipeline("dialogue-quality", model=quality_checkpoint, trust_remote_code=True)
    for criterion, result in quality(CONVERSATION).items():
        print(f"{criterion}: {result['score']:.2f}", result.get("label", ""))  # a criterion with classes has a label


if __name__ == "__main__":
    main(*sys.argv[1:])
