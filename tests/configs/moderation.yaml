# Synthetic data. A comment can have any number of labels, and missing a threat costs most.
title: Comment moderation (synthetic data)
label: [toxic, insult, spam, threat]
datasets:
  comments: ../../examples/data/comments.csv
tune_on: 0.5
models:
  old:
    scores: {toxic: old_toxic, insult: old_insult, spam: old_spam, threat: old_threat}
    threshold: 0.3
  new:
    scores: {toxic: new_toxic, insult: new_insult, spam: new_spam, threat: new_threat}
baseline: old
priorities:
  keep-people-safe:
    costs:
      false_negative: 3
      false_positive: 1
      labels: {threat: {false_negative: 30}}
gates:
  - recall[threat] >= 0.8
  - cost <= baseline

report:
  words: {case: comment, false_negative: missed label, false_positive: wrong label}
