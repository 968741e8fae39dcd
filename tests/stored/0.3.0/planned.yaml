# Synthetic data. It is an early look at two datasets.
label: y
datasets:
  north: {path: cases.csv, where: {site: [s0, s1, s2]}, planned_cases: 1500}
  south: {path: cases.csv, where: {site: [s3, s4, s5]}, planned_cases: 1500}
models: {new: {score: new, threshold: 0.5}}
gates: [recall >= 0.91]
report: {sections: [gates]}
history: history.sqlite
