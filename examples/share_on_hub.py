"""Upload a checkpoint from Python and load it back by its id. Log in with `hf auth login` first.

python examples/share_on_hub.py runs/meld you/ted-meld

`hf-ted push` does the same and uploads the model card too.
"""

import sys

from transformers import pipeline

import hf_ted


def main(checkpoint: str, repo_id: str) -> None:
    local = hf_ted.load(checkpoint)
    # Each uploads its own code with it. A model pushed without its tokenizer cannot be used.
    local.model.push_to_hub(repo_id, private=True)
    local.tokenizer.push_to_hub(repo_id)

    shared = pipeline(local.task, model=repo_id, trust_remote_code=True)
    print(shared([{"speaker": "customer", "text": "Thanks, that fixed it!"}]))


if __name__ == "__main__":
    main(*sys.argv[1:])
