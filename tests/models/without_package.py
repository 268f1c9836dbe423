"""What a user with only torch and transformers does with checkpoints. Run by the tests, and prints JSON."""

import json
import sys

# These cannot be imported.
sys.modules.update(dict.fromkeys(["hf_ted", "datasets", "evaluate", "peft", "accelerate"]))

import torch  # noqa: E402
from transformers import AutoModel, AutoTokenizer, pipeline  # noqa: E402

record, *checkpoints = sys.argv[1:]
record, results = json.loads(record), []
for number, checkpoint in enumerate(checkpoints):
    model = AutoModel.from_pretrained(checkpoint, trust_remote_code=True)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    task = next(iter(model.config.custom_pipelines))
    before = pipeline(task, model=checkpoint, trust_remote_code=True)(record)

    rows = tokenizer.encode_conversations([record], return_tensors="pt")
    untrained = model(**rows).logits
    targets = {"criteria": model.config.criteria} if task == "dialogue-quality" else {"label2id": model.config.label2id}
    model.train()(**tokenizer.encode_conversations([record], return_tensors="pt", **targets)).loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.01).step()
    for part in (model, tokenizer):
        part.save_pretrained(f"again-{number}")
    reloaded = pipeline(task, model=f"again-{number}", trust_remote_code=True)
    assert torch.equal(reloaded.model(**rows).logits, model.eval()(**rows).logits)
    assert not torch.equal(reloaded.model(**rows).logits, untrained)
    results.append({"before": before, "after": reloaded(record)})
print(json.dumps(results))
