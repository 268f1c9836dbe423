"""Train HAN with a plain Trainer. `hf-ted train quality` is quicker, since it encodes each sentence only once.

python examples/run_quality.py --data rated.jsonl --criterion csat --output_dir runs/csat --learning_rate 5e-4
"""

import random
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
    random.shuffle(rated)
    dev, train = rated[: len(rated) // 10 + 1], rated[len(rated) // 10 + 1 :]
    train_rows, dev_rows = (Dataset.from_dict(tokenizer(x, criteria=model.config.criteria).data) for x in (train, dev))

    trainer = Trainer(
        model=model,
        args=training_args,
        train_dataset=train_rows,
        eval_dataset=dev_rows,
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    trainer.train()
    hf_ted.calibrate(model, tokenizer, dev)
    trainer.save_model()
    trainer.log_metrics("eval", trainer.evaluate())


if __name__ == "__main__":
    main()
