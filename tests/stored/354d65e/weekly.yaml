# Synthetic data. Weeks 1 and 2 were recorded. Most scores of week 1 are 0.
label: y
period: "2026-W0${WEEK:-2}"
datasets: {cases: {path: cases.csv, where: {week: "${WEEK:-2}"}}}
models: {tied: {score: tied, threshold: 0.4}}
gates: [recall >= previous - 0.1, psi <= 0.25]
report: {sections: [gates]}
history: history.sqlite
