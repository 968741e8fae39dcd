# Synthetic data. Labels follow the score and the amount.
label: late
unlabelled: pending
datasets: {cases: cases.csv}
models: {new: {score: new, threshold: 0.4}}
slices: [week]
priorities: {catch: {costs: {false_negative: {column: amount, max: 400}, false_positive: 2}}}
gates: [recall >= 0.5, cost <= 20]
report: {sections: [gates]}
history: history.sqlite
