"""Each target trains on `rows` and `labels`, then classifies `query`."""

from typing import Any

from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier


def knn(rows: list[list[int]], labels: list[int], query: list[int]) -> dict[str, float]:
    return predict(KNeighborsClassifier(n_neighbors=3).fit(rows, labels), query)


def naive_bayes(rows: list[list[int]], labels: list[int], query: list[int]) -> dict[str, float]:
    return predict(GaussianNB().fit(rows, labels), query)


def predict(model: Any, query: list[int]) -> dict[str, float]:
    """The label, and its lead in probability over the runner-up, by which a guard can tell a tie."""
    second, best = sorted(model.predict_proba([query])[0])[-2:]
    return {"label": model.predict([query])[0], "lead": best - second}
