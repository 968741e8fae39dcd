# Synthetic data. The false alarm is the costly error, and each model has a file of its own.
title: Spam filter review (synthetic data)
label: is_spam
id: message
datasets: {inbox: ../../examples/data/spam-keywords.csv}
tune_on: 0.5

models:
  keywords: {score: score, threshold: 0.9}
  neural: {score: score, path: ../../examples/data/spam-neural.csv}
baseline: keywords

thresholds: [0.5, 0.8, 0.9, 0.95, 0.99]
priorities:
  keep-real-mail:
    costs: {false_negative: 1, false_positive: 15}
    require: [precision >= 0.97]
gates:
  - fpr <= 0.02
  - cost <= baseline

report:
  words:
    case: message
    positive: spam message
    negative: real email
    false_negative: spam message let through
    false_positive: lost email
  paper: Letter
