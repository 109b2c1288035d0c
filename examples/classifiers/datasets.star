def dataset(attributes):
    """Training samples of three classes, and a query. Whole numbers keep the follow-ups free of rounding."""
    rows, labels = [], []
    for label in range(3):
        size = randint(2, 5)

        # `sample` never repeats a value, so every class varies in every attribute.
        columns = [sample(list(range(100)), size) for _ in range(attributes)]
        rows += [[column[i] for column in columns] for i in range(size)]
        labels += [label] * size
    return {"rows": rows, "labels": labels, "query": [randint(0, 99) for _ in range(attributes)]}

def clear_vote(x, fx):
    """True when the three nearest samples have a majority, and the fourth is strictly farther."""
    squares = sorted([sum([(a - b) * (a - b) for a, b in zip(row, x["query"])]) for row in x["rows"]])
    return fx["lead"] > 0 and squares[2] < squares[3]

def clear_lead(fx):
    """True when the lead is more than rounding, or a small change in the smoothing, could undo."""
    return fx["lead"] > 0.01

def mapped(x, change):
    """Applies `change` to every training sample and to the query."""
    return x | {"rows": [change(row) for row in x["rows"]], "query": change(x["query"])}

def with_attribute(x, by_label, in_query):
    """Adds an attribute whose value in a training sample is by_label[its label]."""
    rows = [row + [by_label[label]] for row, label in zip(x["rows"], x["labels"])]
    return x | {"rows": rows, "query": x["query"] + [in_query]}
