from __future__ import annotations

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

# The campaign's `include` has put the hub's files here.
FOLDER = "./hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english"


class Sentiment(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(FOLDER)
        self.model = AutoModelForSequenceClassification.from_pretrained(FOLDER)

    def forward(self, texts: list[str]) -> torch.Tensor:
        # Padding to one length, and not to the longest, keeps a text's scores apart from the rest of its batch.
        tokens = self.tokenizer(texts, padding="max_length", max_length=32, truncation=True, return_tensors="pt")
        return self.model(**tokens.to(self.model.device)).logits
