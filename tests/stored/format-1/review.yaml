# Synthetic data. This config ran twice, and the files beside it are those of the second run.
title: Stored review
label: y
datasets: {cases: cases.csv}
tune_on: 0.4
slices: [site]
models:
  old: {score: old, threshold: 0.3}
  new: {score: new, threshold: 0.2, about: {version: "2"}}
  tuned: {score: new}
baseline: old
candidate: new
priorities:
  catch: {costs: {false_negative: {column: amount}, false_positive: 2, unit: EUR}, require: [recall >= 0.7]}
  quiet: {maximize: recall, require: [alert_rate <= 0.3], prevalence: 0.1}
gates:
  - cost <= baseline
  - recall >= previous - 0.2
  - {check: recall >= 0.6, in_each: site}
history: history.sqlite
report: {sign_off: [Model owner]}
