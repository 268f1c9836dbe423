"""Conversations whose report a test can work out in its head."""

from tests.analysis.fakes import chat

CHATS = [
    chat("glad", "anger about a kettle", "ok", "joy", team="north", wait="10"),
    chat("plain", "ok", "a (blue) kettle", team="south", wait="9"),
    chat("cross", "ok", "anger, maybe", "more anger", team="north", wait="-1"),
    {"id": "silent", "turns": [{"speaker": "agent", "text": "Anyone there?"}]},
]
# The 20 whose number divides by 6 went badly, and are all of the team "west" and of the second week.
WEEKS = [
    chat(
        f"c{n}",
        f"It failed, maybe, on try {n}" if n % 6 == 0 else f"ok on try {n}",
        "anger, wants_human =unsolved" if n % 12 == 0 else "joy, resolved =solved",
        team="west" if n % 6 == 0 else "tiny" if n == 1 else ("west coast", "east")[n % 2],
        date=f"2026-03-{2 + 7 * (n % 2 == 0) + n % 5:02}",
    )
    | {"ratings": {"csat": [1 if n % 6 == 0 else 4]}}
    for n in range(120)
]
