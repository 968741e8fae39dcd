"""What to do, and why."""

from collections.abc import Iterable
from typing import get_args

from cmx_report.facts.doubts import Doubt
from cmx_report.facts.gates import GateOutcome
from cmx_report.facts.review import ReviewFacts
from cmx_report.metrics import undefined
from cmx_report.report.wording.choices import choice_reason
from cmx_report.report.wording.doubts import doubt_words
from cmx_report.report.wording.findings import finding_message
from cmx_report.report.wording.gates import GateWording, case_range, withheld_reason
from cmx_report.report.wording.leaders import among_allowed, leaders, leaders_by_dataset, measured_place, upset
from cmx_report.report.wording.terms import all_named, dataset_named, named, sentences, some_datasets, vocabulary
from cmx_report.result import AwaitingPlan, MoreCases, flat_slice
from cmx_report.support import text

_MOST_FAILURES = 2


def headline(review: ReviewFacts) -> str:
    """The action that the verdict calls for. A lone model with a fixed rule may or may not be in use already."""
    model, is_in_use = named(review.result.candidate), _is_in_use(review, review.result.candidate)
    is_validation = len(review.result.models) == 1 and review.recommendation.origin == "fixed"
    match review.result.verdict:
        case "pass":
            action = f"{model} is fit for use" if is_validation else f"{'Keep' if is_in_use else 'Release'} {model}"
            counts = {
                "exception": sum(exception.status == "applied" for exception in review.result.exceptions),
                "accepted doubt": len(review.result.accepted or ()),
            }
            let_through = text.listed(text.counted(count, noun) for noun, count in counts.items() if count)
            return f"{action}, with {let_through}." if let_through else f"{action}."
        case "fail":
            return f"{model} is not fit for use." if is_validation or is_in_use else f"Do not release {model}."
        case "inconclusive":
            return _next_step(review)
    return _winner(review) or f"{model} has not been judged."


def _is_in_use(review: ReviewFacts, name: str) -> bool:
    """Whether a model is the baseline, unless that is only a sweep's runner-up or the named candidate by its place."""
    result = review.result
    is_first = len(result.models) > 1 and name == result.baseline and name != review.config.candidate
    return name == review.incumbent or (is_first and not any(one.sweep for one in result.models if one.name == name))


def _winner(review: ReviewFacts) -> str | None:
    """With no verdict, says which model does best and where, if that is the candidate or the one in use."""
    result, priority = review.result, review.result.priorities[0]
    best = next((name for name, one in result.recommendations_of(priority.name).items() if one.best), None)
    if best is None or len(result.models) == 1:
        return None
    ahead, place, among = leaders(result, priority), measured_place(result), among_allowed(result, priority, best)
    if (by_dataset := leaders_by_dataset(result, priority, review.judged)).keys() - {result.measured_on}:
        ahead = [model.name for model in result.models if all(model.name in own for own in by_dataset.values())]
        place = some_datasets(list(by_dataset), len(review.judged))
        if not ahead:
            return "No model does best on every dataset."
        if best not in ahead:
            return f"{named(best)} does best{among} in tuning, but {named(ahead[0])} does better on {place}."
    if best in ahead and _is_in_use(review, best):
        rival = f"no model{among} beats" if best == result.candidate else f"{named(result.candidate)} does not beat"
        if best == result.candidate or review.recommendation.status == "ok":
            return f"Keep {named(best)}: {rival} it on {place}."
    if best != result.candidate:
        return None
    if best in ahead:
        return f"{named(best)} {'ties for' if ahead[1:] else 'does'} best{among} on {place}."
    but = upset(result, priority, best)
    return f"{named(best)} does best{among} in tuning{f', but {but}' if but else ''}."


def _next_step(review: ReviewFacts) -> str:
    model, case, gates = named(review.result.candidate), vocabulary(review).case, review.deciding_gates
    causes = {outcome.deciding.cause for outcome in gates}
    if isinstance(review.deciding_finding, Doubt):
        words = doubt_words(review.deciding_finding, review)
        return f"{text.capital(words.cause)}, so {words.remedy} before you decide on {model}."
    if _is_plan_complete(review):
        return f"The planned {case.many} cannot decide on {model}."
    reasons = {review.recommendation.undefined_reason, *(outcome.deciding.undefined_reason for outcome in gates)}
    if reasons & {undefined.NO_LABELS_YET, undefined.UNLABELLED_BAND}:
        return f"Wait for more labels before you decide on {model}."
    if (more := review.result.more_cases) and not more.planned_cases:
        return f"Gather the rest of the plan, {_more(review, more)}, before you decide on {model}."
    if more:
        return f"Gather about {_more_cases(review, more)} before you decide on {model}."
    if causes and causes <= {"no_run", "no_figure"}:
        return f"This run is now the reference, so review newer {case.many} before you decide on {model}."
    if "same_rows" in causes:
        return f"The previous run read these same {case.many}, so refresh them before you decide on {model}."
    if "one_cluster" in causes:
        return f"Gather {case.many} from more clusters before you decide on {model}."
    lacks_cases = bool(causes & {"too_few_cases", *get_args(AwaitingPlan)})
    if review.result.verdict_cause in ("requirements_unproven", "slices_too_small") or lacks_cases:
        return f"Gather more {case.many} before you decide on {model}."
    return f"This data cannot decide on {model}."


def _is_plan_complete(review: ReviewFacts) -> bool:
    """Whether something is open on a dataset that has all its planned cases."""
    result, plan = review.result, review.result.plan or {}
    tuning = next(iter(review.config.datasets)) if review.config.tuning_fraction else result.tuned_on
    datasets = [gate.dataset for gate in review.deciding_gates if not gate.no_previous]
    if result.verdict_cause == "requirements_unproven":
        datasets.append(tuning)
    return any(plan[name].share >= 1 for name in datasets if name in plan)


def _more(review: ReviewFacts, needed: MoreCases) -> str:
    case, is_labelled = vocabulary(review).case, any(outcome.counts_labelled for outcome in review.deciding_gates)
    return sentences(f"{needed.total:,} more", is_labelled and "labelled", case.one if needed.total == 1 else case.many)


def _more_cases(review: ReviewFacts, needed: MoreCases) -> str:
    """As in "1,600 more cases where site is “north”"."""
    words, more = vocabulary(review), _more(review, needed)
    if any(dataset.clusters for dataset in review.result.datasets):
        more += " from new clusters"
    if not (slices := needed.slices):
        datasets = list(dict.fromkeys(gate.dataset for gate in review.deciding_gates if review.judged[1:]))
        if datasets[1:]:
            return f"{more} for each of the {len(datasets)} datasets that are open"
        return f"{more} for {named(datasets[0])}" if datasets else more
    where = f"in the {len(slices)} slices that need them" if slices[1:] else words.in_slice(slices[0])
    if needed.in_slices == needed.total:
        return f"{more} {where}"
    return f"{more}, with {needed.in_slices:,} of them {where},"


def grounds(review: ReviewFacts) -> str:
    """What the verdict rests on."""
    return sentences(_main_grounds(review), _next_look(review), _advisories(review))


def _next_look(review: ReviewFacts) -> str | None:
    """What keeps another look valid, where more cases are what the review lacks."""
    more, cases = review.result.more_cases, vocabulary(review).case.many
    if review.result.verdict != "inconclusive" or isinstance(review.deciding_finding, Doubt):
        return None
    if _is_plan_complete(review):
        return f"Adding {cases} would void the plan. To try again, plan a review of fresh ones."
    if not (more and more.planned_cases):
        lacks_cases = any(outcome.deciding.cause == "too_few_cases" for outcome in review.deciding_gates)
        return "Set `planned_cases` before the next look." if lacks_cases else None
    (name, planned), *others = more.planned_cases.items()
    setting = "each one’s `planned_cases` to its new size" if others else f"`planned_cases: {planned}`"
    if not others and review.judged != [name]:
        setting += f" on the dataset {named(name)}"
    if review.config.period is None and any(gate.check.reference == "previous" for gate in review.config.gates):
        setting += " and a `period`"
    if more.slices:
        # The bounds of an early look assume that each slice grows in step with its dataset.
        setting += ", and look only once all are in"
    return sentences(
        more.total_range and f"It may take {case_range(more.total_range)}.",
        f"First set {setting}.",
    )


def _advisories(review: ReviewFacts) -> str | None:
    unmet = _count(gate for gate in review.gates if gate.gate.advisory and gate.is_unmet)
    return f"{text.counted(unmet, 'advisory gate does', 'advisory gates do')} not pass." if unmet else None


def _binding(review: ReviewFacts) -> list[GateOutcome]:
    return [gate for gate in review.gates if not gate.gate.advisory]


def _main_grounds(review: ReviewFacts) -> str:
    gates = review.deciding_gates
    assert review.result.verdict_cause
    match review.result.verdict_cause:
        case "requirements_unmet" | "requirements_unproven":
            return choice_reason(review.result, review.recommendation, review.primary, vocabulary(review))
        case "gates_failed":
            return _failures(review)
        case "gates_open":
            return sentences(f"The data does not settle {_which(review)}.", _why_open(review))
        case "requirement_broken":
            assert review.deciding_finding
            return finding_message(review.deciding_finding, review)
        case "slices_too_small":
            gate, columns = gates[0], all_named(gates[0].gate.slice_columns)
            return (
                f"No slice by {columns} in the dataset {named(gate.dataset)} is large "
                f"enough to judge {gate.gate.check.text}."
            )
        case "no_gates":
            return "For a verdict, add `gates` to the config."
        case "all_skipped":
            return f"Every {_gate_noun(review)} was skipped."
        case "all_advisory":
            return "Every gate is advisory, so none decides."
        case "gates_passed":
            return sentences(_gates_met(review), _skips(review))


def _skips(review: ReviewFacts) -> str | None:
    """How many gates were skipped, and where if that was not everywhere."""
    if not (skipped := [gate for gate in _binding(review) if gate.status == "skipped"]):
        return None
    said = f"{text.counted(_count(skipped), 'gate was', 'gates were')} skipped"
    if all(gate.slice for gate in skipped):
        return f"{said} in {text.counted(len({(gate.dataset, flat_slice(gate.slice)) for gate in skipped}), 'slice')}."
    is_whole = _count(skipped) + _count(review.deciding_gates) == _count(_binding(review))
    return f"{said}." if is_whole else f"{said}, wholly or in part."


def _gate_noun(review: ReviewFacts) -> str:
    """What a gate that decides is called."""
    return "binding gate" if any(gate.gate.advisory for gate in review.gates) else "gate"


def _gates_met(review: ReviewFacts) -> str:
    gates, noun = review.deciding_gates, _gate_noun(review)
    judged = review.judged
    datasets = f"the datasets {all_named(judged)}" if judged[1:] else dataset_named(review.result, judged[0])
    if excepted := [gate for gate in gates if gate.is_excepted]:
        rest = _count(gates) - _count(excepted)
        topics = text.listed(dict.fromkeys(vocabulary(review).metric(gate.metric).phrase for gate in excepted), 4)
        unmet = f"did not meet the {'gate' if _count(excepted) == 1 else 'gates'} on {topics}"
        if judged[1:]:
            unmet += f" everywhere: it fell short on {all_named(dict.fromkeys(gate.dataset for gate in excepted))}"
        met = f"met {text.counted(rest, noun)} and " if rest else ""
        return f"On {datasets}, it {met}{unmet}. That is accepted for now."
    every = {1: f"its {noun}", 2: f"both {noun}s"}.get(_count(gates), f"all {_count(gates)} {noun}s")
    if _count(gates) < _count(_binding(review)):
        every = f"the {noun} that could be judged" if _count(gates) == 1 else f"{every} that could be judged"
    return f"It met {every} on {datasets}."


def _why_open(review: ReviewFacts) -> str | None:
    if review.deciding_finding:
        return finding_message(review.deciding_finding, review)
    fraction = review.config.tuning_fraction
    if review.result.more_cases and fraction:
        return f"The number to gather allows for the {text.typed(round(100 * fraction, 6))}% that `tune_on` sets aside."
    if pool := next((gate for gate in review.deciding_gates if gate.deciding.cause == "withheld"), None):
        return withheld_reason(pool, vocabulary(review).case.many)
    return next(filter(None, map(_obstacle, review.deciding_gates)), None)


def _obstacle(outcome: GateOutcome) -> str | None:
    """What keeps a gate open, where more of the same data would not help."""
    if outcome.is_contradicted:
        return "The labelled rows are not a fair sample. A random sample of labels would settle it."
    if outcome.deciding.cause == "no_run":
        return "The history has no comparable run of this review. If it was lost, restore it from a copy."
    reason = outcome.deciding.undefined_reason
    return reason and f"A figure that it needs is undefined, since {reason}."


def _count(outcomes: Iterable[GateOutcome]) -> int:
    """A gate counts once, however many slices and datasets it judges."""
    return len({(outcome.gate.check.text, outcome.gate.slice_columns) for outcome in outcomes})


def _failures(review: ReviewFacts) -> str:
    """How many gates failed, and the worst figure of the first few."""
    failed, worst = review.deciding_gates, dict[object, tuple[float, GateOutcome]]()
    for outcome in failed:
        value, limit, gate = outcome.deciding.value, outcome.deciding.limit, outcome.gate
        if value is None or limit is None:
            return f"It failed {_which(review)}."
        key, miss = (gate.check.text, gate.slice_columns), abs(value - limit)
        if key not in worst or miss > worst[key][0]:
            worst[key] = miss, outcome
    # Two gates on the same figure would state it twice.
    by_figure: dict[object, GateOutcome] = {}
    for _, outcome in worst.values():
        by_figure.setdefault((outcome.metric, outcome.dataset, *(outcome.slice or {}).items()), outcome)
    facts = [GateWording(review, outcome).shortfall for outcome in list(by_figure.values())[:_MOST_FAILURES]]
    if len(facts) < len(failed):
        facts[0] = f"for example, {facts[0]}"
    return sentences(f"It failed {_share(review)}.", *map(text.capital, facts))


def _share(review: ReviewFacts) -> str:
    count, total, noun = _count(review.deciding_gates), _count(_binding(review)), _gate_noun(review)
    if count < total:
        return f"{count} of its {total} {noun}s"
    return {1: f"its one {noun}", 2: f"its two {noun}s"}.get(total, f"its {total} {noun}s")


def _which(review: ReviewFacts) -> str:
    words, gates = vocabulary(review), review.deciding_gates
    topics = dict.fromkeys(
        sentences(
            words.metric(gate.metric).phrase,
            bool(gate.slice) and f"in each {text.listed(map(words.slice_unit, gate.gate.slice_columns))}",
        )
        for gate in gates
    )
    return f"{_share(review)}, on {text.listed(topics, 4)}"
