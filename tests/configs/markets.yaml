# Synthetic data. The same score is listed twice, so that held-out orders show whether a threshold for each market pays.
title: Order screening by market (synthetic data)
label: abuse
datasets:
  orders: ../../examples/data/orders.csv
tune_on: 0.5
models:
  one-threshold: {score: risk}
  by-market: {score: risk, threshold_by: market}
baseline: one-threshold
priorities:
  least-loss: {costs: {false_negative: 100, false_positive: 20, unit: EUR}}
gates:
  - cost <= baseline

report:
  words:
    case: order
    positive: abusive order
    negative: honest order
    false_negative: missed abuse
    false_positive: wrong block
