# Real answers of two language models, at assumed prices: see examples/README.md.
title: Finding complaints in product reviews
label: label
positive: complaint
id: sentence

# People labelled a random 500 of the 1,500 sentences. A third model labelled them all.
unlabelled: pending
proxy_label: judge
datasets: {reviews: ../examples/data/answers.csv}
# A third of the sentences choose the model and prompt. The rest test them.
tune_on: 0.33

models:
  grid:
    prediction: answer
    map: {negative: complaint, positive: praise}
    # An answer that is neither class counts as a complaint.
    unreadable: {treat_as: complaint}
    one_for_each: [llm, prompt]
    measures:
      price: {column: usd_per_million, unit: USD a million}
      latency: {column: ms, unit: ms}
baseline: t5-small either-or

priorities:
  catch-complaints:
    costs: {false_negative: 3, false_positive: 1}
gates:
  - recall >= 0.85
  - unreadable_rate <= 2%
  - p95[latency] <= 200

report:
  notes: The price is for a million sentences, at assumed rates.
  words:
    case: sentence
    positive: complaint
    negative: other sentence
    false_negative: missed complaint
    false_positive: false complaint
