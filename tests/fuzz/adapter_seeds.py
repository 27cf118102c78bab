"""Writes the seeds of adapter_fuzzer into the folder given."""

import json
import sys
from pathlib import Path

TENSORS = [
    "bert.encoder.layer.0.attention.self.query.lora_A.weight",
    "bert.encoder.layer.0.attention.self.query.lora_B.weight",
    "bert.encoder.layer.1.output.dense.lora_B.bias",
    "bert.embeddings.word_embeddings.base_layer.weight",
    "bert.embeddings.word_embeddings.lora_embedding_A",
    "classifier.original_module.bias",
    "classifier.weight",
]
CONFIGS: dict[str, dict[str, object]] = {
    "list": {
        "task_type": "SEQ_CLS",
        "target_modules": ["query", "dense"],
        "exclude_modules": ["pooler.dense"],
        "layers_to_transform": [0, 1],
        "rank_pattern": {"layer.1.output.dense": 2},
        "use_rslora": True,
    },
    "expression": {
        "auto_mapping": {"base_model_class": "BertForSequenceClassification"},
        "base_model_name_or_path": "org/name",
        "target_modules": r".*\.(query|word_embeddings)",
        "alpha_pattern": {"^bert.*[0-9]+.*": 0.5},
        "init_lora_weights": "gaussian",
        "use_dora": False,
    },
}
for name, config in CONFIGS.items():
    parts = [json.dumps({"peft_type": "LORA", "r": 4, "lora_alpha": 16} | config)]
    parts += [f"base_model.model.{tensor}" for tensor in TENSORS]
    Path(sys.argv[1], name).write_text("\x1e".join(parts))
