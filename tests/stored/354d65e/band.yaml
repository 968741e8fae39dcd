# Synthetic data. The calm region has no positives.
label: y
datasets: {cases: cases.csv}
tune_on: 0.5
models: {new: {score: new}}
slices: [region]
priorities: {catch: {prevalence: 0.1, costs: {false_negative: 20, false_positive: 5, review: 1}}}
gates: [review_rate <= 0.8]
report: {sections: [gates]}
history: history.sqlite
