"""The SQL of each kind of rule."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
from sqlglot import exp

from cmx_report.config.labels import EMPTY, folded
from cmx_report.report.deployed import REVIEW, DeployedRule
from cmx_report.report.writers.sql.categories import Categories
from cmx_report.report.writers.sql.class_scores import highest_score, least_cost
from cmx_report.report.writers.sql.dialects import Database, Sql, case, joined, number
from cmx_report.result import Result
from cmx_report.rules import (
    Abstention,
    DecisionRule,
    GroupThresholds,
    HighestScore,
    LabelThresholds,
    MinExpectedCost,
    PredictedLabel,
    ReviewBand,
    ScoreScale,
    Threshold,
)

_COMPARISONS = {">=": exp.GTE, ">": exp.GT, "<=": exp.LTE, "<": exp.LT}
_LARGEST_FLOAT32 = np.finfo(np.float32).max
# A condition, and the action where it is the first that holds.
Branch = tuple[Sql, Sql]


def rule_sql(result: Result, deployed: DeployedRule) -> bytes:
    """One CASE expression or, for a multilabel rule, a list of them with each named after its label."""
    files = [file for dataset in result.datasets for file in dataset.files]
    database = Database(
        result.config.get("sql_dialect"),
        column_names={folded(name): name for file in files for name in file.column_names or ()},
        keeps_capitals=any(file.database == "postgresql" for file in files),
    )
    expressions = ",\n".join(map(database.written, _Writer(deployed, database).expressions()))
    heading = f"cmx-report run {result.provenance.run_id}, verdict: {result.verdict or 'not judged'}"
    return f"/* {heading} */\n{expressions}\n".encode()


def _limit(scale: ScoreScale, threshold: float) -> Sql:
    """For float32 scores, the limit lies halfway between two of them, so it serves however the database stores them."""
    if not scale.is_float32:
        return number(threshold)
    flagged = np.float32(np.clip(scale.oriented(threshold), np.nextafter(-_LARGEST_FLOAT32, 0), _LARGEST_FLOAT32))
    halfway = (float(flagged) + float(np.nextafter(flagged, np.float32(-np.inf)))) / 2
    # Just past halfway, it would still round to the flagged side.
    return number(scale.sign * (halfway + 1e-6 * (float(flagged) - halfway)))


def _complement(threshold: float | GroupThresholds) -> float | GroupThresholds:
    def one_minus(value: float) -> float:
        return float(1 - Decimal(repr(value)))

    if not isinstance(threshold, GroupThresholds):
        return one_minus(threshold)
    groups = tuple((group, one_minus(own)) for group, own in threshold.groups)
    return replace(threshold, groups=groups, fallback=one_minus(threshold.fallback))


@dataclass(frozen=True)
class _Writer:
    """Builds one rule's expressions for one database."""

    deployed: DeployedRule
    database: Database

    def expressions(self) -> list[Sql]:
        rule, database, columns = self.deployed.rule, self.database, self.deployed.score_columns
        if isinstance(rule, LabelThresholds):
            return [
                exp.Alias(this=self._label(column, threshold), alias=database.alias(label))
                for column, (label, threshold) in zip(columns, rule.labels, strict=True)
            ]
        names = [*columns, rule.column] if isinstance(rule, GroupThresholds) else columns
        undecided = [*database.name_checks(names), *self._missing()]
        if isinstance(rule, GroupThresholds):
            undecided += self._groups(rule).ambiguous()
        branches, otherwise = self._decision(rule)
        return [case([*((condition, exp.Null()) for condition in undecided), *branches], otherwise)]

    def _label(self, column: str, threshold: float) -> Sql:
        database, scale = self.database, self.deployed.scale
        undecided = [*database.name_checks([column]), database.is_no_number(column)]
        flagged = self._reaches(column, scale, threshold), database.string("1")
        return case([*((condition, exp.Null()) for condition in undecided), flagged], database.string("0"))

    def _missing(self) -> Iterator[Sql]:
        model = self.deployed.model
        if model.kind == "score" and model.prediction_score:
            yield self.database.is_no_number(model.prediction_score)
            yield self._predicted_class().is_(exp.Null())
        elif model.kind != "prediction":
            yield joined(exp.Or, list(map(self.database.is_no_number, self.deployed.score_columns)))

    def _decision(self, rule: DecisionRule) -> tuple[list[Branch], Sql]:
        """Gives the branches for a case that lacks no value, and the action where none of them holds."""
        database, classes, columns = self.database, self.deployed.classes, self.deployed.score_columns
        action, scale = database.string, self.deployed.scale
        match rule:
            case Threshold():
                return [(self._flagged(rule.value), action(classes[1]))], action(classes[0])
            case ReviewBand():
                flagged, reviewed = self._flagged(rule.threshold), self._flagged(rule.review_from)
                return [(flagged, action(classes[1])), (reviewed, action(REVIEW))], action(classes[0])
            case GroupThresholds():
                return [(self._flagged(rule), action(classes[1]))], action(classes[0])
            case Abstention():
                sure = [self._reaches(column, scale, rule.threshold) for column in columns]
                branches, otherwise = self._decision(rule.when_sure)
                return [(exp.Not(this=exp.Paren(this=joined(exp.Or, sure))), action(REVIEW)), *branches], otherwise
            case PredictedLabel():
                return [], self._predicted_class()
            case HighestScore():
                return [], highest_score(database, classes, columns)
            case MinExpectedCost():
                return [], least_cost(database, classes, columns, rule.costs)
        raise TypeError(f"{type(rule).__name__} has no SQL")

    def _predicted_class(self) -> Sql:
        """NULL for a prediction that the review does not know."""
        model, database = self.deployed.model, self.database
        predictions = Categories(
            database, model.columns[0], self.deployed.prediction_values, model.prediction_values or ()
        )
        return predictions.mapped({name: database.string(name) for name in self.deployed.classes}, exp.Null())

    def _flagged(self, threshold: float | GroupThresholds) -> Sql:
        """Whether a binary model's score reaches a threshold, or that of the case's group."""
        model, scale = self.deployed.model, self.deployed.scale
        if not model.prediction_score:
            return self._reaches(model.columns[0], scale, threshold)
        # Where the negative class is predicted, the score is 1 minus the confidence, so the comparison turns round.
        turned = ScoreScale(scale.positive_when.replace(">", "<"), scale.is_float32)
        sides = [(turned, _complement(threshold)), (scale, threshold)]
        either = [
            exp.And(
                this=self._predicted_class().eq(self.database.string(name)),
                expression=self._reaches(model.prediction_score, *side),
            )
            for name, side in zip(self.deployed.classes, sides, strict=True)
        ]
        return joined(exp.Or, either)

    def _groups(self, rule: GroupThresholds) -> Categories:
        meanings = self.deployed.group_values | ({"": EMPTY} if EMPTY in dict(rule.groups) else {})
        return Categories(self.database, rule.column, meanings, self.deployed.model.group_values or ())

    def _reaches(self, column: str, scale: ScoreScale, threshold: float | GroupThresholds) -> Sql:
        if isinstance(threshold, GroupThresholds):
            own = {group: _limit(scale, value) for group, value in threshold.groups}
            limit = self._groups(threshold).mapped(own, _limit(scale, threshold.fallback))
            values = [*dict(threshold.groups).values(), threshold.fallback]
        else:
            limit, values = _limit(scale, threshold), [threshold]
        return _COMPARISONS[scale.positive_when](this=self._score(column, values), expression=limit)

    def _score(self, column: str, thresholds: list[float]) -> Sql:
        """Beside scores of 64 bits, a float32 is the decimal that it prints as. That matters only at a threshold."""
        score = self.database.times(1, column)
        if column not in (self.deployed.model.float32_columns or ()):
            return score
        nearest = np.unique(np.clip(thresholds, -_LARGEST_FLOAT32, _LARGEST_FLOAT32).astype(np.float32))
        return case([(number(float(one)), number(float(str(one)))) for one in nearest], score, score.copy())
