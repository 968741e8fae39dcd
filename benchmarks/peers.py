"""What a user of each peer would write to compare the three models. It runs in the peers' own environment.

Usage: peers.py script|evidently|mlflow DATA.parquet OUT
"""

import sys
from pathlib import Path

import pandas as pd

MODELS = ["m0", "m1", "m2"]


def script(frame: pd.DataFrame, out: Path) -> None:
    from matplotlib.figure import Figure
    from sklearn import metrics

    curves, labels = Figure(figsize=(10, 5)), frame["y"].to_numpy()
    roc, by_recall = curves.subplots(1, 2)
    for model in MODELS:
        scores, matrices = frame[model].to_numpy(), Figure(figsize=(15, 3))
        roc.plot(*metrics.roc_curve(labels, scores)[:2], label=f"{metrics.roc_auc_score(labels, scores):.3f}")
        precision, recall, _ = metrics.precision_recall_curve(labels, scores)
        by_recall.plot(recall, precision, label=f"{metrics.average_precision_score(labels, scores):.3f}")
        for axes, threshold in zip(matrices.subplots(1, 5), (0.1, 0.3, 0.5, 0.7, 0.9), strict=True):
            matrix = metrics.confusion_matrix(labels, (scores >= threshold).astype(labels.dtype))
            metrics.ConfusionMatrixDisplay(matrix).plot(ax=axes, colorbar=False)
        matrices.savefig(out / f"{model}.png")
    roc.legend(loc="lower right")
    by_recall.legend(loc="lower left")
    curves.savefig(out / "curves.png")


def evidently(frame: pd.DataFrame, out: Path) -> None:
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.presets import ClassificationPreset

    def dataset(model: str) -> Dataset:
        definition = DataDefinition(classification=[BinaryClassification(target="y", prediction_probas="p")])
        return Dataset.from_pandas(frame[["y", model]].rename(columns={model: "p"}), data_definition=definition)

    baseline = dataset(MODELS[0])
    for model in MODELS[1:]:
        Report([ClassificationPreset()]).run(dataset(model), baseline).save_html(str(out / f"{model}.html"))


def mlflow(frame: pd.DataFrame, out: Path) -> None:
    import mlflow
    import numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Saved(ClassifierMixin, BaseEstimator):
        """MLflow draws curves only for a model with probabilities, so this one hands back its column."""

        classes_ = np.array([0, 1])

        def predict(self, rows: pd.DataFrame) -> np.ndarray:
            return (rows["p"].to_numpy() >= 0.5).astype(int)

        def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
            return np.c_[1 - rows["p"], rows["p"]]

    mlflow.set_tracking_uri(f"sqlite:///{out / 'mlflow.db'}")
    mlflow.sklearn.save_model(Saved(), out / "model", pip_requirements=[], serialization_format="cloudpickle")
    for model in MODELS:
        with mlflow.start_run():
            mlflow.models.evaluate(
                str(out / "model"),
                frame[["y", model]].rename(columns={model: "p"}),
                targets="y",
                model_type="classifier",
                evaluators=["classifier"],
            )


if __name__ == "__main__":
    peer, data, folder = sys.argv[1:]
    run = {"script": script, "evidently": evidently, "mlflow": mlflow}[peer]
    run(pd.read_parquet(data, columns=["y", *MODELS]), Path(folder))
