# Synthetic data. The west has 5 tuning rows.
label: y
datasets:
  tune: {path: cases.csv, where: {part: tune}}
  test: {path: cases.csv, where: {part: test}}
tune_on: tune
models: {new: {score: new}, old: {score: old}}
slices: [{column: region, pool_below: 20}]
gates: [{check: accuracy >= 0.6, in_each: region}]
report: {sections: [gates]}
history: history.sqlite
