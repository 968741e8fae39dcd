# Synthetic data. It is signed, has an exception and an accepted doubt, and wrote every format to written/.
label: y
cluster: site
accept: {few-clusters: These are all our sites.}
datasets: {cases: cases.csv}
models: {old: {score: old, threshold: 0.5}, new: {score: new, threshold: 0.5}}
candidate: new
priorities: {catch: {costs: {false_negative: 4, false_positive: 1}}}
gates:
  - auroc >= 0.8
  - check: recall >= 0.99
    exception: {check: recall >= 0.6, approved_by: Head of risk, reason: Retraining is under way., expires: 2099-03-31}
report: {sign_off: [Model owner], sections: [gates]}
history: history.sqlite
