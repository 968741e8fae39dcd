# Synthetic data. Two rows make one patient, and the sites are pooled.
label: y
decide_per: patient
sites: site
datasets: {cases: cases.csv}
models: {new: {score: new, threshold: 0.5}}
gates: [recall >= 0.8]
report: {sections: [sites]}
history: history.sqlite
