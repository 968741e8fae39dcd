# Synthetic data. The review band has a cap.
label: y
datasets: {cases: cases.csv}
tune_on: 0.5
models: {new: {score: new}}
priorities: {catch: {costs: {false_negative: 20, false_positive: 5, review: 1}, require: [review_rate <= 0.2]}}
gates: [recall >= 0.8]
report: {sections: [gates]}
history: history.sqlite
