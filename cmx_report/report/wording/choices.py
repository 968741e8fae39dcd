"""Why a model runs with its rule, or has none."""

from cmx_report import metrics
from cmx_report.config.multilabel import label_objective
from cmx_report.facts.choices import Choice, PriorityOutcome
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.terms import named, sentences, vocabulary
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import Requirement
from cmx_report.rules import Threshold
from cmx_report.support import text


def choice_reason(review: ReviewFacts, priority: PriorityOutcome, choice: Choice) -> str:
    words, dataset, is_fixed = vocabulary(review), f"the dataset {named(review.tuned_on)}", choice.origin == "fixed"
    key = label_objective(priority.config.rule_objective) if review.label else None
    objective = words.metric(key or priority.config.objective)
    among = f"the {choice.n_candidates} listed thresholds" if choice.n_candidates else "all thresholds"
    match choice.cause:
        case "no_labels":
            return f"In {dataset}, {choice.undefined_reason}, so no rule can be shown to be better than another."
        case "one_class":
            return f"Only one class occurs in {dataset}, so no rule can be shown to be better than another."
        case "objective_undefined":
            why = (
                f", since {choice.undefined_reason}"
                if choice.undefined_reason
                else " at every threshold that is allowed"
            )
            return f"Its {objective.phrase} is undefined{why}."
        case "requirements_unmet":
            unmet = [requirement for requirement in choice.requirements if not requirement.met]
            none = f"none of {among}" if choice.n_candidates else "no threshold"
            if is_fixed:
                fault = f"its rule {'cannot be shown to' if choice.lacks_only_data else 'does not'} meet"
            else:
                fault = f"{none} {'can be shown to meet' if choice.lacks_only_data else 'meets'}"
            is_compound = priority.config.review_cost is not None
            its = "Its" if is_fixed else f"At the closest {'rule' if is_compound else 'threshold'}, its"
            fault = fault.replace("no threshold", "no rule") if is_compound else fault
            return sentences(
                f"On {dataset}, {fault} the requirements.",
                *(f"{its} {_unmet(requirement, words, priority.config.unit)}" for requirement in unmet),
                *(_cases_needed(requirement, words) for requirement in unmet if requirement.cases_needed),
            )
    outcome = f"its {objective.phrase} is {objective.show(choice.value, unit=priority.config.unit)}"
    if is_fixed:
        return f"Its rule was set beforehand. On {dataset}, {outcome}."
    proviso = " that meet the requirements" if priority.config.require else ""
    best = text.exact(choice.rule.value) if isinstance(choice.rule, Threshold) else "this rule"
    smoothed = " once the counts are smoothed" * (priority.config.search == "smooth")
    does = "does best" if objective.needs_rule else "costs least"
    return f"Of {among}{proviso}, {best} {does} on {dataset}{smoothed}. There {outcome}."


def _unmet(requirement: Requirement, words: Vocabulary, unit: str | None) -> str:
    check, metric = requirement.parsed_check, words.metric(requirement.metric)

    def show(value: float | None) -> str:
        if value is None:
            return text.UNDEFINED
        return text.apart(value, check.offset, lambda shown, extra: metric.show(shown, extra, unit))

    asked = f"it must be {text.COMPARISONS[check.comparison]} {text.limit(check.offset, metric.is_percent)}"
    measured = f"{metric.phrase} is {show(requirement.value)}"
    if not requirement.met_by_value:
        return f"{measured}, and {asked}."
    if requirement.bound is None:
        return f"{measured}, but it fell short at the stricter thresholds that have to pass first, and {asked}."
    return (
        f"{measured}, but the true figure could be as {'low' if check.is_floor else 'high'} "
        f"as {show(requirement.bound)}, and {asked}."
    )


def _cases_needed(requirement: Requirement, words: Vocabulary) -> str:
    of_class, label = requirement.counted_class, metrics.split_key(requirement.metric)[1]
    words = words.of_label(label) if label and words.task.labels else words
    noun = words.case if of_class is None else words.positive if of_class == words.task.positive else words.negative
    about = "at least" if requirement.value in (0, 1) and of_class is not None else "about"
    return (
        f"To show that it meets the limit would take a dataset with {about} "
        f"{noun.counted(requirement.cases_needed or 0)}, and this one has {requirement.cases:,}."
    )
