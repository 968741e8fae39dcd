# Synthetic data. One gate compares age groups, and one has an exception.
title: Credit scorecard 7 (synthetic data)
label: defaulted
datasets: {applications: ../examples/data/loans.csv}
slices:
  - {column: age, bins: [30, 55], reference: 30 to under 55}
  - {columns: [age, {column: purpose, pool_below: 50}]}

models:
  scorecard-6: {score: old, threshold: 0.17}
  scorecard-7: {score: new, threshold: 0.17}
baseline: scorecard-6

priorities:
  lose-least: {costs: {false_negative: 5, false_positive: 1}}
gates:
  - gini >= 0.7
  - {check: brier <= 0.06, advisory: true}
  - check: recall >= 0.8
    exception:
      check: recall >= 0.7
      approved_by: Head of credit risk
      reason: The limit was set for the old mix of products, and is being reviewed.
      expires: 2099-03-31
  - {check: fpr <= reference * 1.25, in_each: age}

report:
  purpose: Picks the loan applications that an underwriter looks at twice. It refuses none by itself.
  limitations: [Not validated for business loans, Tested only on applicants aged 18 to 74]
  sign_off: [Model owner, Independent validation]
  words:
    case: application
    positive: default
    negative: good loan
    false_negative: missed default
    false_positive: needless check
  sections: [gates, explorer, models, gains, slices, groups, data, glossary]
