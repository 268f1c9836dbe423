"""Train TED with a plain Trainer.

python examples/run_emotion.py --data MELD_FOLDER --output_dir runs/meld --learning_rate 1e-4 \
    --per_device_train_batch_size 4 --num_train_epochs 4 --warmup_steps 0.1
"""

from dataclasses import dataclass, field

from datasets import Dataset
from transformers import EvalPrediction, HfArgumentParser, Trainer, TrainingArguments, set_seed

from hf_ted import EmotionF1, TedForConversationEmotion, TedTokenizer, calibrate, read_conversations


@dataclass
class Arguments:
    data: str = field(metadata={"help": "Labelled conversations with train and validation splits."})
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    context: str = "past"


def main() -> None:
    args, training_args = HfArgumentParser((Arguments, TrainingArguments)).parse_args_into_dataclasses()
    set_seed(training_args.seed)

    conversations = read_conversations(args.data)
    labels = sorted({turn["label"] for each in conversations for turn in each["turns"] if "label" in turn})
    tokenizer = TedTokenizer.from_encoder(args.encoder, context=args.context)
    model = TedForConversationEmotion.from_encoder(args.encoder, labels=labels, tokenizer=tokenizer)

    def examples(split: str) -> Dataset:
        # A conversation can become several rows, so this maps batches and drops the old column.
        dataset = Dataset.from_list([{"turns": each["turns"]} for each in conversations if each.get("split") == split])
        return dataset.map(
            lambda batch: tokenizer(batch["turns"], label2id=model.config.label2id),
            batched=True,
            remove_columns=dataset.column_names,
        )

    def compute_metrics(output: EvalPrediction) -> dict[str, float]:
        return EmotionF1().compute(
            predictions=output.predictions.argmax(-1).ravel(),
            references=output.label_ids.ravel(),
            neutral=model.config.label2id.get("neutral"),
        )

    trainer = Trainer(
        model=model,
        args=training_args,
        train_dataset=examples("train"),
        eval_dataset=examples("validation"),
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    trainer.train(resume_from_checkpoint=training_args.resume_from_checkpoint)
    dev = [each for each in conversations if each.get("split") == "validation"]
    calibrate(model, tokenizer, dev)  # the pipeline's temperature, and the score below which a turn is unsure
    trainer.save_model()
    trainer.log_metrics("eval", trainer.evaluate())


if __name__ == "__main__":
    main()
