# Synthetic data. A frozen model gets worse and fails its gate in the sixth week: exits with 1.
title: Fault detector, six weeks (synthetic data)
label: faulty
datasets:
  inspected: ../examples/data/decay.csv
models:
  detector: {score: risk, threshold: 0.1}
priorities:
  ship-no-faults: {costs: {false_negative: 90, false_positive: 10, unit: EUR}}

# A slice by date shows the trend.
slices:
  - {column: day, by: week}
gates:
  - {check: recall >= 0.8, in_each: day}

report:
  words:
    case: unit
    positive: faulty unit
    negative: sound unit
    false_negative: shipped fault
    false_positive: needless inspection
