# Synthetic data. A judge labels every row, and the answers are free text.
label: gold
positive: "yes"
unlabelled: pending
proxy_label: judge
datasets: {cases: cases.csv}
models: {prompt: {prediction: answer, unreadable: {treat_as: "yes"}, measures: {latency: {column: ms, unit: ms}}}}
gates: [accuracy >= 0.8, unreadable_rate <= 5%, "p95[latency] <= 250"]
report: {sections: [gates]}
history: history.sqlite
