# Synthetic data. Another model lacks a score wherever the candidate misses a case.
label: y
missing: drop
cluster: site
datasets: {cases: cases.csv}
models: {new: {score: new, threshold: 0.4}, gappy: {score: gappy, threshold: 0.5}}
candidate: new
gates: [recall >= 0.7, labelled >= 99%]
report: {sections: [gates]}
history: history.sqlite
