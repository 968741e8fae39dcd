"""Writes rule.json, from which a program can apply the recommended rule."""

import json

from cmx_report.report.deployed import DeployedRule
from cmx_report.report.rules import full_rule
from cmx_report.result import Result


def rule_json(result: Result, deployed: DeployedRule) -> bytes:
    """Returns the file's content, which leaves out each key that does not apply to the rule."""
    rule, model, record = deployed.rule, deployed.model, deployed.rule.stored()
    has_predictions = model.kind == "prediction" or model.prediction_score
    fields = {
        "format": 1,
        "run_id": result.provenance.run_id,
        "verdict": result.verdict or "not judged",
        "model": model.name,
        "task": result.task,
        "classes": result.classes,
        "description": full_rule(rule, model, result.classes),
        "score": model.columns[0] if model.kind == "score" and not has_predictions else None,
        "scores": dict(zip(result.classes, deployed.score_columns, strict=True)) if model.kind == "scores" else None,
        "prediction": model.columns[0] if has_predictions else None,
        "prediction_values": deployed.prediction_values if has_predictions else None,
        "prediction_score": model.prediction_score if model.kind == "score" else None,
        "positive_when": model.positive_when if model.kind == "score" or result.task == "multilabel" else None,
        "float32": None if model.kind == "prediction" else bool(model.float32),
        "float32_columns": model.float32_columns,
        "rule": record.rule,
        **record.model_dump(exclude={"rule_kind", "rule"}),
        "group_values": model.group_values,
        "costs": rule.cost_matrix,
    }
    present = {key: value for key, value in fields.items() if value is not None}
    return (json.dumps(present, ensure_ascii=False, indent=2) + "\n").encode()
