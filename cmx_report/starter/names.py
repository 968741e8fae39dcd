"""Says what a column's name suggests about its role. Each pattern is searched for in the name's `words`."""

import re


def _any_word(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b({alternatives})\b")


def words(name: str) -> str:
    """Splits a name such as `predProb_v2` into lower-case words, as in `pred prob v 2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])", " ", name)
    return re.sub(r"[\W_]+", " ", spaced).casefold().strip()


_PREDICTED = r"y?pred(s|ict\w*|class|label)?|y?hat"
_PROBABILITY = r"y?(pred)?prob(s|as?|abilit\w+)?|^p|p$|phat|softmax|sigmoid|posterior|propensity|likelihood"
_MARGIN = r"logits?|log odds|margins?|decision (function|values?)|raw prediction"
_SCORE = r"scores?|scored|risk|conf|confidences?|certainty|outputs?|^s$"
_ALGORITHM = (
    r"models?|clf|classifier|baseline|champion|challenger|candidate|ensemble|blend|oof|xgb\w*|lgb\w*"
    r"|light ?gbm|gbm|gbdt"
    r"|cat ?boost|rf|forest|tree|svm|svc|knn|logreg|logistic|glm\w*|bayes|mlp|nn|cnn|lstm|\w*bert\w?|resnet|gpt|llm"
)

TRUTH = _any_word(r"y?true|\w*truth|actuals?|gold\w*|gt|obs|observed|targets?|reference|expected|y ?(test|val)|real")
LABEL = _any_word(r"labels?|class|outcome|y|response")
FAINT_LABEL = _any_word(r"^is|diagnos\w+|category|status|result")
DECISION = _any_word(rf"{_PREDICTED}|guess\w*|decisions?|flagged|scored labels?|estimate")
FAINT_DECISION = _any_word(r"flags?|alerts?|outputs?")
PROBABILITY = _any_word(_PROBABILITY)
MARGIN = _any_word(_MARGIN)
CONFIDENCE = _any_word(r"conf|confidences?|certainty")
ALGORITHM = _any_word(_ALGORITHM)
# Only a model's output has one of these words, whereas a feature such as credit_score may have one of SCORE.
OUTPUT = _any_word(rf"{_PREDICTED}|{_PROBABILITY}|{_MARGIN}|{_ALGORITHM}")
SCORE = _any_word(_SCORE)
FILLER = _any_word(r"y|v|\d+|[a-c]|old|new|current|final|raw|test|val|of|class|label|pos|positive|calibrated|anomaly")

ID = _any_word(r"id|ids|uid|uuid|case|row|rowid|index|idx|sample|key|unnamed")
FOLD = re.compile(r"^((k|cv ?)?fold( (id|index|number|no))?|resample)$")
COUNT = _any_word(r"count|n|freq\w*")
WEIGHT = _any_word(r"weights?|wt")
REPEAT = _any_word(r"seeds?|repeats?|repetition|rep|replic\w+|random state")
VARIANT = _any_word(
    r"models?|config\w*|algo\w*|classifier|clf|estimator|learner|method|wflow|workflow|run|trial|experiment|epoch"
    r"|checkpoint|variant"
)
SETTING = _any_word(
    r"params?|lr|learning rate|alpha|lambda|gamma|sigma|depth|estimators|trees|neighbors|penalty|mtry|cp|dropout"
    r"|^c$|^k$"
)
SPLIT = _any_word(r"split|partition|subset|set|dataset|fold|phase|stage")
TIME = _any_word(r"time\w*|date|day|week|month|quarter|year|period|visit")
# These are worked out from the label and a prediction, so they are neither.
OUTCOME_OF_SCORING = _any_word(r"correct|incorrect|wrong|errors?|loss|residuals?|entropy|threshold|cutoff|rank")
INPUT = _any_word(r"features?|embeddings?|tokens?|input ids|mask|pixels?|shap|offsets?")
PERSONAL = _any_word(r"sex|gender|race|ethnicity|age|region|country")
BOOKKEEPING = (ID, FOLD, COUNT, WEIGHT, REPEAT, OUTCOME_OF_SCORING)

_POSITIVE = re.compile(r"1|true|t|yes|y|(.* )?(pos|positive|yes)")
_NEGATIVE = re.compile(r"0|false|f|no|n|(.* )?(neg|negative|no)|(not|non|no) .*|normal|benign|ham|healthy|legit\w*")


def polarity(value: str) -> int:
    """Returns 1 for a class that sounds like the one to detect, -1 for one that sounds like the other, and else 0."""
    if value == "-1" or _NEGATIVE.fullmatch(words(value)):
        return -1
    return int(bool(_POSITIVE.fullmatch(words(value))))


def suggests_output(name_words: str) -> bool:
    """Says whether a name has any word for a model, a score or a predicted class."""
    return any(pattern.search(name_words) for pattern in (OUTPUT, SCORE, DECISION))


def is_only_about_scoring(name_words: str) -> bool:
    """Says whether a name such as `score_v2` has a word for an output, and no word for anything else."""
    rest = SCORE.sub("", OUTPUT.sub("", name_words))
    return rest != name_words and not FILLER.sub("", rest).strip()


def beside(name_words: str, part: str) -> str | None:
    """Returns the other words of a name that holds the words `part`, or None if it does not hold them."""
    before, found, after = f" {name_words} ".rpartition(f" {part} ")
    return f"{before} {after}".strip() if found and part else None
