from pathlib import Path
from string import Formatter

import pytest
import yaml
from support import refusal

from cmx_report.config import combinations as table
from cmx_report.config import load

BASE = {"label": "y", "id": "case", "datasets": {"test": {"path": "p.parquet"}}, "models": {"m": {"score": "s"}}}
THREE_CLASSES = "classes: [a, b, c]\nmodels: {m: {score: null, scores: {a: pa, b: pb, c: pc}}}"
CONFIDENCE = "models: {m: {score: null, prediction: d, prediction_score: c}}"
COSTS = "false_negative: 5, false_positive: 1"

# What a valid config adds to BASE to use each feature.
EXAMPLES = {
    table.MULTILABEL: "label: [a, b]\nmodels: {m: {score: null, scores: {a: pa, b: pb}}}",
    table.LABEL_COLUMNS: "label: [a, b]\nmodels: {m: {score: null, scores: {a: pa, b: pb}}}",
    table.LABEL_LISTS: "multilabel: true\nmodels: {m: {score: null, prediction: d}}",
    table.ONE_HOT: "label: {0: a, 1: b}",
    table.LABEL_CUT: "positive: {from: 0.5}",
    table.EXTRACT: "models: {m: {score: null, prediction: d, extract: '(.)'}}",
    table.UNREADABLE: "models: {m: {score: null, prediction: d, unreadable: {treat_as: a}}}",
    table.UNREADABLE_IS_WRONG: "models: {m: {score: null, prediction: d, unreadable: wrong}}",
    table.MULTICLASS: THREE_CLASSES,
    table.NOT_BINARY: THREE_CLASSES,
    table.ONE_AGAINST_REST: "classes: [a, b, c]\npositive: a",
    table.POSITIVE: "positive: a",
    table.CLASSES: "classes: [a, b]",
    table.SPARK: "engine: spark",
    table.LOCAL_ENGINE: "engine: local",
    table.LOCAL_READING: "datasets: {test: {separator: ';'}}",
    table.TABLE: "engine: spark\ndatasets: {test: {path: null, table: scored}}",
    table.OWN_LABEL: "datasets: {test: {label: z}}",
    table.PENDING: "unlabelled: pending",
    table.COUNT: "count: n",
    table.CLUSTER: "cluster: ward",
    table.SITES_AS_CLUSTERS: "sites: ward",
    table.DECIDE_PER: "decide_per: patient",
    table.ENTITY_AS_ID: "decide_per: case",
    table.MEAN_SCORE: "decide_per: {column: patient, score: mean}",
    table.JOINED_BY_ID: "models: {m: {path: m.parquet}}",
    table.FOLD: "fold: k",
    table.PLAN: "planned_cases: 1000",
    table.PREVIOUS_WITHOUT_PERIOD: "history: h.sqlite\ngates: {0: recall >= previous - 0.1}",
    table.FRACTION: "tune_on: 0.5",
    table.FRACTION_WITHOUT_ID: "tune_on: 0.5\nid: null",
    table.FRACTION_OF_COUNTS: "tune_on: 0.5\ncount: n",
    table.SCORE: "models: {other: {score: t}}",
    table.CONFIDENCE: CONFIDENCE,
    table.CONFIDENCE_AS_SCORE: CONFIDENCE,
    table.NO_BINARY_SCORE: "models: {m: {score: null, prediction: d}}",
    table.NO_THRESHOLD: THREE_CLASSES,
    table.SWEEP: "models: {m: {one_for_each: kind}}",
    table.SECOND_SWEEP: "models: {m: {path: '{model}.parquet'}}",
    table.RUNS: "models: {m: {runs: {experiment: e}, path: p.parquet}}",
    table.PATH_TEMPLATE: "models: {m: {path: '{seed}.parquet', repeats: seed}}",
    table.ONE_FOR_EACH: "models: {m: {one_for_each: kind}}",
    table.REPEATS: "models: {m: {repeats: seed}}",
    table.LONG_TABLE: "models: {m: {repeats: seed}}",
    table.LONG_DATASET: "models: {m: {repeats: seed}}",
    table.LONG_FILE: "models: {m: {repeats: seed, path: m.parquet}}",
    table.BY_POSITION: "models: {m: {path: m.csv, match: position}}",
    table.FILE_BY_POSITION: "models: {other: {score: t, path: m.csv, match: position}}",
    table.THRESHOLD: "models: {m: {threshold: 0.5}}",
    table.THRESHOLDS: "thresholds: [0.5]",
    table.OWN_THRESHOLDS: "models: {m: {thresholds: [0.5]}}",
    table.POSITIVE_WHEN: "models: {m: {positive_when: '>'}}",
    table.LOW_IS_POSITIVE: "models: {m: {positive_when: '<'}}",
    table.FROZEN_BAND: "models: {m: {threshold: 0.5, review_from: 0.2}}\npriorities: {p: {maximize: recall}}",
    table.THRESHOLD_BY: "models: {m: {threshold: 0.5, threshold_by: {column: g, thresholds: {x: 0.2}}}}",
    table.TUNED_GROUPS: "models: {m: {threshold_by: g}}",
    table.BINNED_GROUPS: "slices: [{column: g, bins: [1]}]",
    table.PREVALENCE: "priorities: {p: {prevalence: 0.1}}",
    table.GATED_PREVALENCE: "priorities: {p: {prevalence: 0.1}}",
    table.MEASURE_GATE: "models: {m: {measures: {price: usd}}}\ngates: {0: 'mean[price] <= 1'}",
    table.SEARCH: "priorities: {p: {search: all}}",
    table.SMOOTH: "priorities: {p: {search: smooth}}",
    table.AIM_BESIDES_COST: "priorities: {p: {require: recall >= 0.9}}",
    table.REVIEW_COST: f"priorities: {{p: {{costs: {{{COSTS}, review: 0.2}}}}}}",
    table.COST_MATRIX: THREE_CLASSES + "\npriorities: {p: {costs: {matrix: {a: {b: 2}}}}}",
    table.CASE_COST: "priorities: {p: {costs: {false_negative: {column: amount}, false_positive: 1}}}",
    table.ADVISORY: "gates: {0: {check: recall >= 0.9, advisory: true}}",
    table.EXCEPTION: "gates: {0: {check: recall >= 0.9, exception: "
    "{check: recall >= 0.8, approved_by: Ann, reason: Few cases, expires: '2099-01-01'}}}",
    table.DRIFT: "drift_from: previous\nhistory: h.sqlite",
    table.CASES_WITHOUT_ID: "case_list: 10\nid: null",
    table.GAINS: "report: {sections: [gains]}",
    table.NO_BINARY_SCORES: THREE_CLASSES,
}


def merged(tree, added):
    if not (isinstance(tree, dict) and isinstance(added, dict)):
        return added
    return tree | {key: merged(tree.get(key), value) for key, value in added.items()}


def loaded(*texts):
    tree = BASE
    for text in texts:
        tree = merged(tree, yaml.safe_load(text))
    gates = {"gates": list(tree["gates"].values())} if "gates" in tree else {}
    Path("c.yaml").write_text(yaml.safe_dump(tree | gates), "utf-8")
    return load("c.yaml")


@pytest.mark.parametrize("row", table.CONFLICTS, ids=lambda row: f"{row.first.name} with {row.second.name}")
def test_each_feature_of_a_row_is_accepted_alone_and_the_pair_is_refused(row):
    first, second = EXAMPLES[row.first], EXAMPLES[row.second]
    assert loaded(first) and loaded(second)
    fixed_parts = [text for text, *_ in Formatter().parse(row.message)]
    lines = refusal(loaded, second, first).splitlines()
    assert any(line.startswith("c.yaml, line ") and all(part in line for part in fixed_parts) for line in lines), lines


def test_a_refusal_names_the_line_of_the_second_feature():
    Path("c.yaml").write_text("fold: k\nlabel: y\nunlabelled: pending\ndatasets: {a: p.csv}\nmodels: {m: {score: s}}")
    assert refusal(load, "c.yaml") == (
        "c.yaml, line 3: unlabelled: `pending` cannot go with `fold`, since out-of-fold scores come from labelled rows."
    )


def test_features_of_different_models_do_not_conflict():
    assert loaded(EXAMPLES[table.NO_BINARY_SCORE], "models: {other: {score: t, threshold_by: g}}")


def test_a_multilabel_refusal_hides_the_others():
    lines = refusal(loaded, EXAMPLES[table.MULTILABEL], "fold: k\ntune_on: 0.5\nbaseline: absent").splitlines()
    assert [line.split(": ")[1] for line in lines] == ["fold"]


def test_the_message_names_the_priority_and_its_first_obstacle():
    priorities = "priorities: {plain: {}, strict: {maximize: precision, require: recall >= 0.9}}"
    message = refusal(loaded, EXAMPLES[table.TUNED_GROUPS], priorities)
    assert "\n" not in message and "the priority 'strict' cannot have `require`." in message
