"""The torch targets."""

import numpy as np
import torch
from torch import nn


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.conv_relu = nn.Conv2d(1, 4, 3), nn.ReLU()
        self.hidden, self.hidden_relu = nn.Linear(144, 12), nn.ReLU()
        self.square, self.square_relu = nn.Linear(12, 12), nn.ReLU()
        # It would spoil every comparison, were the module left in training mode.
        self.dropout = nn.Dropout()
        self.last = nn.Linear(12, 4)

    def forward(self, x):
        x = self.hidden_relu(self.hidden(self.conv_relu(self.conv(x)).flatten(1)))
        return self.last(self.dropout(self.square_relu(self.square(x))))


def tiny(path="weights.npz"):
    module = Tiny()
    module.load_state_dict({name: torch.from_numpy(weight) for name, weight in np.load(path).items()})
    return module


def sibling():
    return tiny("sibling.npz")


class Sentiment(nn.Module):
    """Knows "good" only in lower case."""

    def forward(self, texts):
        return torch.tensor([[0.5, float("good" in text)] for text in texts])


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.lstm, self.last = nn.LSTM(8, 6, batch_first=True), nn.Linear(6, 3)

    def layers(self, x):
        states = self.lstm(x[:, 0])[0]
        return states, self.last(states[:, -1])

    def forward(self, x):
        return self.layers(x)[1]


class Difference(nn.Module):
    def forward(self, a, b):
        return a - b


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(torch.eye(4))

    def forward(self, tokens):
        return self.embedding(tokens).sum(1)


class Functional(Tiny):
    """Its only activation that is a module squashes the output, which comes after some features."""

    def __init__(self):
        super().__init__()
        del self.conv_relu, self.hidden_relu, self.square_relu
        self.squash = nn.Sigmoid()
        self.load_state_dict(tiny().state_dict())

    def forward(self, x):
        features = self.square(self.hidden(self.conv(x).relu().flatten(1)).relu()).relu()
        return {"features": features, "probabilities": self.squash(self.last(features))}
