# Synthetic data. Weeks 1 to 5 were recorded, and the model declines from week 4.
name: fading
label: y
period: "2026-W0${WEEK:-5}"
datasets: {cases: {path: cases.csv, where: {week: "${WEEK:-5}"}}}
models: {fading: {score: fading, threshold: 0.5}}
gates: [recall >= 0.8, recall >= previous - 0.2]
report: {sections: [trend]}
history: history.sqlite
