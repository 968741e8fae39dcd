# Synthetic data. Two frozen models at eight hospitals: what can the next hospital expect?
title: Fractures at 8 hospitals (synthetic data)
label: fracture
datasets:
  study: ../../examples/data/scans.csv
# A row is an image, and a patient is referred if any of their images looks suspicious.
decide_per: patient
sites: hospital
models:
  current: {score: current, threshold: 0.2}
  new: {score: new, threshold: 0.2}
baseline: current
priorities:
  find-fractures: {costs: {false_negative: 4, false_positive: 1}}
gates:
  - recall >= 0.85
  - cost <= baseline

report:
  words:
    positive: fracture
    negative: healthy patient
    false_negative: missed fracture
    false_positive: needless referral
