"""Writes the example data under examples/data. It needs scikit-learn: run it after `make test`."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

DATA = Path(__file__).parent / "data"


def cancer() -> None:
    """Tuning scores are cross-validated, and test scores come from models that saw only the tuning rows."""
    source = load_breast_cancer()
    features, is_malignant = source.data, source.target == 0
    tuning, test = train_test_split(np.arange(len(features)), test_size=0.5, stratify=is_malignant, random_state=0)
    models = {
        "p_current": (GaussianNB(), [0, 1, 4]),
        "p_logistic": (make_pipeline(StandardScaler(), LogisticRegression()), slice(None)),
        "p_forest": (RandomForestClassifier(300, min_samples_leaf=2, random_state=0), slice(None)),
    }
    columns = {}
    for name, (model, used) in models.items():
        known, scores = features[:, used], np.empty(len(features))
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        scores[tuning] = cross_val_predict(
            model, known[tuning], is_malignant[tuning], cv=folds, method="predict_proba"
        )[:, 1]
        scores[test] = model.fit(known[tuning], is_malignant[tuning]).predict_proba(known[test])[:, 1]
        columns[name] = scores.round(6)
    frame = pl.DataFrame(
        {
            "case": [f"c{index:03}" for index in range(len(features))],
            "split": np.where(np.isin(np.arange(len(features)), test), "test", "tuning"),
            "diagnosis": np.where(is_malignant, "malignant", "benign"),
            "texture": features[:, 1],
            **columns,
        }
    )
    frame.write_csv(DATA / "cancer.csv", float_scientific=False)


def digits() -> None:
    source = load_digits()
    train, test = train_test_split(np.arange(len(source.target)), test_size=0.6, stratify=source.target, random_state=0)
    known, labels = source.data / 16, source.target
    probabilities = LogisticRegression(C=10, max_iter=2000).fit(known[train], labels[train]).predict_proba(known[test])
    guesses = GaussianNB(var_smoothing=0.01).fit(known[train], labels[train]).predict(known[test])
    columns = {f"p{digit}": probabilities[:, digit].round(5) for digit in range(10)}
    pl.DataFrame({"digit": labels[test], "bayes": guesses, **columns}).write_csv(
        DATA / "digits.csv", float_scientific=False
    )


def paintings() -> None:
    cells = {"artist": ["master", "other", "master", "other"], "attributed": ["master", "master", "other", "other"]}
    pl.DataFrame(cells | {"paintings": [16, 10, 30, 144]}).write_csv(DATA / "paintings.csv")


def calibrated(
    random: np.random.Generator, labels: np.ndarray, gap: np.ndarray | float, claimed: float, rate: float
) -> np.ndarray:
    """Probabilities from a model that believes the classes lie `claimed` apart, where they lie `gap` apart."""
    return expit(claimed * (random.normal(size=len(labels)) + gap * labels) - claimed**2 / 2 + logit(rate)).round(4)


def spam() -> None:
    """Synthetic. One file a model, each with the labels, in its own order."""
    random = np.random.default_rng(1)
    is_spam = random.random(4000) < 0.4
    for name, gap in (("keywords", 2.4), ("neural", 3.3)):
        frame = pl.DataFrame(
            {
                "message": range(1, 4001),
                "is_spam": is_spam.astype(int),
                "score": calibrated(random, is_spam, gap, gap, 0.4),
            }
        )
        frame[random.permutation(4000)].write_csv(DATA / f"spam-{name}.csv")


def fraud() -> None:
    """Synthetic. The challenger is better everywhere except in the west."""
    random = np.random.default_rng(2)
    region = random.choice(["north", "south", "east", "west"], 9000, p=[0.34, 0.3, 0.26, 0.1])
    is_fraud = random.random(9000) < 0.15
    pl.DataFrame(
        {
            "region": region,
            "amount": random.lognormal(4.4, 0.7, 9000).round(),
            "fraud": is_fraud.astype(int),
            "p_old": calibrated(random, is_fraud, 2.1, 2.1, 0.15),
            "p_new": calibrated(random, is_fraud, np.where(region == "west", 1.3, 3.2), 3.0, 0.15),
        }
    ).write_csv(DATA / "fraud.csv")


def decay() -> None:
    """Synthetic. Six weeks in which a frozen model's classes drift together."""
    random, weeks = np.random.default_rng(3), []
    for week, gap in enumerate((3.1, 3.1, 2.95, 2.8, 2.5, 1.9), 1):
        is_faulty = random.random(1500) < 0.2
        weeks.append(
            pl.DataFrame(
                {"week": week, "faulty": is_faulty.astype(int), "risk": calibrated(random, is_faulty, gap, 3.1, 0.2)}
            )
        )
    pl.concat(weeks).write_csv(DATA / "decay.csv")


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    for make in (cancer, digits, paintings, spam, fraud, decay):
        make()
