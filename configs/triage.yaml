# Synthetic data. Does manual review pay, if people can check one order in twenty?
title: Order screening with manual review (synthetic data)
label: abuse
datasets:
  orders: ../examples/data/orders.csv
tune_on: 0.5
models:
  today: {score: risk, threshold: 0.2}
  triage: {score: risk}
baseline: today

# A `review` cost adds a third action, between blocking an order and passing it.
priorities:
  least-loss:
    costs: {false_negative: 100, false_positive: 20, review: 3, unit: EUR}
    require: [review_rate <= 0.05]
gates:
  - cost <= baseline
  - review_rate <= 0.06

report:
  words:
    case: order
    positive: abusive order
    negative: honest order
    false_negative: missed abuse
    false_positive: wrong block
