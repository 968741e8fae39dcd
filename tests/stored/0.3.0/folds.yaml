# Synthetic data. Each fold is decided by what the others chose.
label: y
fold: fold
datasets: {cases: cases.csv}
models: {old: {score: old}, new: {score: new}}
priorities: {catch: {costs: {false_negative: 3, false_positive: 1}}}
gates: [cost <= baseline]
report: {sections: [gates]}
history: history.sqlite
