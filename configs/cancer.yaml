# Real data: see examples/README.md. A missed cancer is the costly error.
title: Breast biopsy triage, release review
label: diagnosis
positive: malignant
id: case
slices: [{column: texture, bins: [17, 21]}]

datasets:
  tuning: {path: ../examples/data/cancer.csv, where: {split: tuning}}
  test: {path: ../examples/data/cancer.csv, where: {split: test}}
tune_on: tuning

models:
  current: {score: p_current, threshold: 0.2, about: {method: naive Bayes on 3 measurements}}
  logistic: {score: p_logistic, about: {method: logistic regression on 30 measurements}}
  forest: {score: p_forest, about: {method: random forest on 30 measurements}}
baseline: current

thresholds: [0.05, 0.2, 0.35, 0.5]
# Each priority says how you weigh the errors.
priorities:
  catch-cancer:
    costs: {false_negative: 20, false_positive: 1}
    require: [recall >= 0.92]
    search: all
  spare-patients:
    costs: {false_negative: 2, false_positive: 1}

# The recall gate is below the requirement, to leave room for chance in the test data.
gates:
  - recall >= 0.9
  - specificity >= 0.7
  - auroc >= baseline - 0.02

report:
  words:
    case: biopsy
    positive: cancer
    negative: benign lump
    false_negative: missed cancer
    false_positive: needless referral
  sign_off: [Model owner, Independent validation]
