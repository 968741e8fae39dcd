# Synthetic data. The challenger wins overall but fails a gate in one region: exits with 1.
title: Card fraud model 2.4 (synthetic data)
label: fraud
id: payment
slices: [region, channel]
case_list: {top: 50, columns: [amount, region, channel]}
datasets: {payments: ../examples/data/fraud.csv}
tune_on: 0.4

models:
  production: {score: p_old, threshold: 0.1}
  challenger: {score: p_new, about: {version: "2.4"}}
baseline: production

priorities:
  lose-least:
    costs: {false_negative: {column: amount, plus: 15}, false_positive: 12, unit: EUR}
  small-team: {maximize: recall, require: [alert_rate <= 0.12]}
gates:
  - cost <= baseline
  - recall >= 0.85
  - {check: recall >= 0.75, in_each: region, min_cases: 100}

report:
  words:
    case: payment
    positive: fraud
    negative: genuine payment
    false_negative: missed fraud
    false_positive: blocked customer
  sign_off: [Model owner, Head of risk]
