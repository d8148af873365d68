"""AutoIntent's own search. It needs older libraries than vhaf does, so it runs in an environment of its own.

python -I auto_intent.py ROWS.json PRESET ENCODER SECONDS ANSWERS.json
"""

import json
import sys
from pathlib import Path


def main(rows: str, preset: str, encoder: str, seconds: str, answers: str) -> None:
    from autointent import Dataset, Pipeline
    from autointent.configs import DataConfig, HPOConfig, LoggingConfig, SentenceTransformerEmbeddingConfig

    given = json.loads(Path(rows).read_bytes())
    # It writes a row of no class as one without a label.
    train = [{"utterance": text} | ({"label": own} if any(own) else {}) for text, own in given["train"]]
    pipeline = Pipeline.from_preset(preset)
    for node in pipeline.nodes.values():
        node.target_metric = node.target_metric.replace("decision_accuracy", "decision_f1")  # as scored here
        node.metrics = list({*node.metrics, node.target_metric})
        for module in node.modules_search_spaces:
            if "classification_model_config" in module:  # it fine-tunes
                module["classification_model_config"] = [{"model_name": encoder, "device": "cpu"}]
    prompt = {"default_prompt": "query: "} if "e5-" in encoder else {}
    pipeline.set_config(SentenceTransformerEmbeddingConfig(model_name=encoder, device="cpu", **prompt))
    pipeline.set_config(
        HPOConfig(n_trials=64, n_startup_trials=10, timeout=float(seconds) / len(pipeline.nodes))
    )
    pipeline.set_config(DataConfig(separation_ratio=None))
    pipeline.set_config(LoggingConfig(project_dir=Path(answers).parent, dump_modules=False, clear_ram=False))
    nothing = [0] * len(given["train"][0][1])
    intents = [{"id": at} for at in range(len(nothing))]
    pipeline.fit(Dataset.from_dict({"train": train, "intents": intents}), refit_after=True)
    Path(answers).write_text(json.dumps([each or nothing for each in pipeline.predict(given["texts"])]))


if __name__ == "__main__":
    main(*sys.argv[1:])
