# Real data: see examples/README.md. One entry stands for 12 networks with 3 seeds each.
title: Finding handwritten eights, model sweep
label: is_eight
id: case
fold: fold
datasets: {cross-validation: ../examples/data/sweep.parquet}

models:
  production: {score: p_production, threshold: 0.2, about: {method: logistic regression}}
  sweep: {score: p, one_for_each: [activation, units, rate], repeats: seed}
baseline: production

# Average precision ranks the models. The costs set each one's threshold.
priorities:
  find-eights:
    maximize: average_precision
    costs: {false_negative: 5, false_positive: 1}

# Every seed must pass these gates on held-out folds.
gates:
  - recall >= 0.85
  - cost <= baseline

report:
  top: 3
  words:
    case: image
    positive: eight
    negative: other digit
    false_negative: missed eight
    false_positive: false eight
