"""The `conversation-emotion` pipeline."""

from collections.abc import Sequence
from typing import Any

import torch

from .configuration_base import require_number
from .conversation import Turn, read_turns
from .encoders import length_groups, takes_masks
from .layout import Layout
from .live import LiveConversation
from .pipeline_base import ConversationPipeline, refuse_options
from .token_attention import pack

# A CPU is quickest while a batch stays in its cache, and a GPU needs enough work to hide the launch of each kernel.
CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 65_536
MODEL_FIELDS = ("input_ids", "attention_mask", "turn_ids", "pooling_mask", "speaker_ids", "turn_index")


class ConversationEmotionPipeline(ConversationPipeline):
    """Gives each turn `{"index", "speaker", "label", "score", "unsure"}`.

    With `top_k=None` a turn also has `scores`, every label's probability; with `top_k=3`, the highest three.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        Layout.of(self.model.config).require_same(Layout.of(self.tokenizer))
        self.packs_rows = self.device.type != "cpu" and takes_masks(self.model.config.text_config)

    def live(self, turns: Sequence[Any] = ()) -> LiveConversation:
        """A conversation to which turns are added as they come, beginning with `turns`."""
        return LiveConversation(self, turns)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        postprocess = {"top_k": options.pop("top_k")} if "top_k" in options else {}
        if postprocess.get("top_k") is not None:
            require_number("top_k", postprocess["top_k"], 1, whole=True)
        refuse_options(options, "top_k")
        return {}, {}, postprocess

    def preprocess(self, pool: list[Any]) -> dict[str, Any]:
        # Checked here once a pool, so that the model need not read the layout back from the device.
        Layout.of(self.model.config).require_same(Layout.of(self.tokenizer))
        return {"pool": pool, "rows": self.tokenizer.encode_conversations(pool)}

    def _forward(self, prepared: dict[str, Any], batch_size: int | None = None) -> dict[str, Any]:
        rows = prepared["rows"].data
        lengths = [len(ids) for ids in rows["input_ids"]]
        budget = CPU_BATCH_TOKENS if self.device.type == "cpu" else GPU_BATCH_TOKENS
        groups = list(length_groups(lengths, budget, max_rows=batch_size))
        pending = []
        for group in groups:
            columns = {name: [rows[name][row] for row in group] for name in MODEL_FIELDS}
            batch = self.tokenizer.pad(columns, return_tensors="pt").data
            if self.packs_rows:
                batch["packing"] = pack([lengths[row] for row in group], lengths[group[0]])
            pending.append(self.to_probabilities(self.model(**self.to_device(batch)).logits))
        # Read back only now, so that the device never stands idle between batches.
        probabilities: dict[int, Any] = {}
        for group, result in zip(groups, pending, strict=True):
            probabilities.update(zip(group, result.cpu().numpy(), strict=True))
        return {**prepared, "probabilities": probabilities}

    def postprocess(self, outputs: dict[str, Any], top_k: int | None = 1) -> list[list[dict[str, Any]]]:
        locations, probabilities = iter(self.tokenizer.locate_turns(outputs["rows"])), outputs["probabilities"]
        describe = self.describer(top_k)
        return [
            [
                describe(turn, probabilities[location.row][location.slot].tolist())
                for turn, location in zip(read_turns(conversation), locations, strict=False)
            ]
            for conversation in outputs["pool"]
        ]

    def to_probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return (logits.float() / self.model.config.temperature).softmax(-1)

    def describer(self, top_k: int | None) -> Any:
        """A function from a turn and its probabilities to its result. Reading a config is too slow to do each turn."""
        names, threshold = self.model.config.id2label, self.model.config.unsure_below

        def describe(turn: Turn, probabilities: list[float]) -> dict[str, Any]:
            score = max(probabilities)
            result = {
                "index": turn.position,
                "speaker": turn.speaker,
                "label": names[probabilities.index(score)],
                "score": score,
                "unsure": score < threshold,
            }
            if top_k != 1:
                ranked = sorted(range(len(names)), key=probabilities.__getitem__, reverse=True)
                result["scores"] = {names[label]: probabilities[label] for label in ranked[:top_k]}
            return result

        return describe
