"""Train HAN with a plain Trainer. `hf-ted train quality` is quicker, since it encodes each sentence only once.

python examples/run_quality.py --data rated.jsonl --criterion csat --output_dir runs/csat --learning_rate 5e-4
"""

from dataclasses import dataclass, field

import torch
from datasets import Dataset
from transformers import EvalPrediction, HfArgumentParser, Trainer, TrainingArguments, set_seed

import hf_ted


@dataclass
class Arguments:
    data: str = field(metadata={"help": "Rated conversations."})
    criterion: str
    scale: list[int] = field(default_factory=lambda: [1, 2, 3, 4, 5])
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"


def compute_metrics(output: EvalPrediction) -> dict[str, float]:
    pairs = {"predictions": torch.tensor(output.predictions[:, 0]).softmax(-1), "references": output.label_ids[:, 0]}
    return hf_ted.NMD().compute(**pairs) | hf_ted.RSNOD().compute(**pairs)


def main() -> None:
    args, training_args = HfArgumentParser((Arguments, TrainingArguments)).parse_args_into_dataclasses()
    set_seed(training_args.seed)

    tokenizer = hf_ted.HanTokenizer.from_encoder(args.encoder)
    model = hf_ted.HanForDialogueQuality.from_encoder(args.encoder, criteria={args.criterion: args.scale})

    rated = [
        each
        for each in hf_ted.read_conversations(args.data)
        if each.get("ratings", {}).get(args.criterion) and each.get("split") != "test"
    ]
    rows = tokenizer.encode_conversations(rated, criteria=model.config.criteria)
    parts = Dataset.from_dict(dict(rows)).train_test_split(test_size=0.1, seed=0)

    trainer = Trainer(
        model,
        training_args,
        hf_ted.HanCollator(tokenizer),
        parts["train"],
        parts["test"],
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    trainer.train()
    trainer.save_model()
    trainer.log_metrics("eval", trainer.evaluate())


if __name__ == "__main__":
    main()
