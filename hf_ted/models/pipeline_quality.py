"""The `dialogue-quality` pipeline."""

from typing import Any

import torch

from .encoders import length_groups
from .pipeline_base import ConversationPipeline, refuse_options
from .tokenization_han import Block

# The model sorts a batch's sentences by length itself, so a large batch pads less and only holds more token ids.
BATCH_TOKENS = 262_144


def to_distribution(logits: torch.Tensor, temperature: float, min_probability: float) -> torch.Tensor:
    """Softmax, with probabilities under the cut-off given to the others. The likeliest score always stays."""
    probabilities = (logits.double() / temperature).softmax(-1)
    kept = probabilities * (probabilities >= probabilities.amax(-1, keepdim=True).clamp(max=min_probability))
    return kept / kept.sum(-1, keepdim=True)


class DialogueQualityPipeline(ConversationPipeline):
    """Gives each conversation `{criterion: {"score", "distribution"}}`, and one with no turns `{}`.

    `customer=` names the customer where role names do not. `output_attentions=True` adds `"attention"`: for each
    turn its side, weight and sentences, and for each sentence its text, weight and the `index` of its message.
    """

    def empty_result(self) -> dict[str, Any]:
        return {}

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        preprocess = {"customer": options.pop("customer")} if "customer" in options else {}
        forward = {"output_attentions": options.pop("output_attentions")} if "output_attentions" in options else {}
        refuse_options(options, "customer, output_attentions")
        return preprocess, forward, {}

    def preprocess(self, pool: list[Any], customer: Any = None) -> dict[str, Any]:
        blocks = [self.tokenizer.split_conversation(conversation, customer) for conversation in pool]
        return {"blocks": blocks, "rows": self.tokenizer.encode_blocks(blocks)}

    def _forward(
        self, prepared: dict[str, Any], batch_size: int | None = None, output_attentions: bool = False
    ) -> dict[str, Any]:
        rows, pending, outputs = prepared["rows"], [], {}
        for group in length_groups([len(ids) for ids in rows["input_ids"]], BATCH_TOKENS, max_rows=batch_size):
            batch = self.tokenizer.pad({name: [rows[name][row] for row in group] for name in rows}, return_tensors="pt")
            # The batch stays on the host, where the model plans its shapes.
            pending.append((group, self.model(**batch, output_attentions=output_attentions)))
        for group, output in pending:
            on_host = {name: tensor.cpu() for name, tensor in output.items()}
            for place, row in enumerate(group):
                outputs[row] = {name: tensor[place] for name, tensor in on_host.items()}
        return {"blocks": prepared["blocks"], "outputs": outputs}

    def postprocess(self, outputs: dict[str, Any]) -> list[dict[str, Any]]:
        return [
            self._describe(blocks, outputs["outputs"][row]) if blocks else {}
            for row, blocks in enumerate(outputs["blocks"])
        ]

    def _describe(self, blocks: list[Block], output: dict[str, torch.Tensor]) -> dict[str, Any]:
        config = self.model.config
        distributions = to_distribution(output["logits"], config.temperature, config.min_probability).tolist()
        result: dict[str, Any] = {}
        for (name, scale), padded in zip(config.criteria.items(), distributions, strict=True):
            shares = dict(zip(scale, padded, strict=False))
            result[name] = {
                "score": sum(score * share for score, share in shares.items()),
                "distribution": {str(score): share for score, share in shares.items()},
            }
        if "turn_attention" in output:
            weights = iter(output["sentence_attention"].tolist())
            result["attention"] = [
                {
                    "side": "customer" if block.customer else "helpdesk",
                    "weight": weight,
                    "sentences": [
                        {"index": post, "text": text, "weight": next(weights)} for post, text in block.sentences
                    ],
                }
                for block, weight in zip(blocks, output["turn_attention"].tolist(), strict=False)
            ]
        return result
