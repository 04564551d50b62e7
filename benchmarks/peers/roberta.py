"""Peer: RoBERTa-base in PyTorch, in length-sorted batches. Prints the seconds spent scoring.

Its head is untrained, which does not change its speed.
"""

import sys
import time
from pathlib import Path

import orjson
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

torch.set_num_threads(1)
tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
model = AutoModelForSequenceClassification.from_pretrained("FacebookAI/roberta-base", num_labels=3)
started = time.perf_counter()
lines = Path(sys.argv[1]).read_bytes().splitlines()
texts = sorted(
    (orjson.loads(line)["text"] for line in lines), key=lambda t: len(tokenizer.encode(t))
)
with torch.inference_mode():
    for at in range(0, len(texts), 16):
        batch = tokenizer(texts[at : at + 16], padding=True, truncation=True, return_tensors="pt")
        model.eval()(**batch).logits.softmax(-1).tolist()
print(time.perf_counter() - started)
