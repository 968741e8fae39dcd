# Synthetic data. A frozen model is reviewed once a week, and decays until its gate fails in week 6:
#   for week in 1 2 3 4 5 6; do WEEK=$week cmx-report run configs/decay.yaml; done
title: Fault detector, week ${WEEK:-1} (synthetic data)
label: faulty
datasets:
  inspected: {path: ../examples/data/decay.csv, where: {week: "${WEEK:-1}"}}
models:
  detector: {score: risk, threshold: 0.1}
priorities:
  ship-no-faults: {costs: {false_negative: 90, false_positive: 10, unit: EUR}}

# The second gate catches a sudden drop. Only the first can catch a slow one.
gates:
  - recall >= 0.8
  - recall >= previous - 0.15
history: ../reports/decay.sqlite

report:
  words: {false_negative: shipped fault, false_positive: needless inspection}
