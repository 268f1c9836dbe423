"""The emotion of the latest user turn and the scores so far, from raw OpenAI messages.

python examples/chatbot.py [CHECKPOINT]
"""

import sys

import hf_ted

MESSAGES = [
    {"role": "system", "content": "You are a support agent for a kettle shop."},
    {"role": "user", "content": [{"type": "text", "text": "Where is order 1182?"}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "track"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": '{"status": "lost"}'},
    {"role": "assistant", "content": "It seems that the courier lost it."},
    {"role": "user", "content": "Again? This is ridiculous, I am sick of your excuses!"},
]


def main(checkpoint: str | None = None) -> None:
    emotion, quality = hf_ted.load_both(model=checkpoint)  # an emotion checkpoint has no quality model

    # With one object for each open chat, only the new message is encoded.
    chat = emotion.live()
    for message in MESSAGES:
        result = chat.add(message)  # None for system and tool messages
        if result and result["speaker"] == "user":
            notes = ["(unsure)"] * result["unsure"] + result.get("signals", [])  # such as frustrated, wants_human
            print(f"message {result['index']}: {result['label']} {result['score']:.2f}", *notes)

    # A server that keeps no state hands over the history with each request.
    latest = emotion.live(MESSAGES[:-1]).add(MESSAGES[-1])
    print(f"latest: {latest['label']}")

    if quality is not None:
        both = quality.live(MESSAGES[:-1], emotion=emotion)  # one pass through the encoder serves both
        for criterion, result in both.add(MESSAGES[-1]).items():
            print(f"{criterion}:", result.get("label") or f"{result['score']:.1f}")
        print(f"latest again: {both.emotions[-1]['label']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
