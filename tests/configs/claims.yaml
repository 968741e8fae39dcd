# Synthetic data. Most of November's labels are still to come, and the scores of one channel have drifted.
title: Claims screening in November (synthetic data)
label: fraud
unlabelled: pending
slices: [channel]
datasets:
  october: {path: ../../examples/data/claims.csv, where: {month: 2026-10}}
  november: {path: ../../examples/data/claims.csv, where: {month: 2026-11}}
tune_on: october

models:
  screening: {score: risk, threshold: 0.2}

priorities:
  lose-least:
    costs: {false_negative: 400, false_positive: 100, unit: EUR}
gates:
  - recall >= 0.75
  - psi <= 0.2
  - labelled >= 30%

report:
  words:
    case: claim
    positive: fraud
    negative: honest claim
    false_negative: missed fraud
    false_positive: needless inquiry
