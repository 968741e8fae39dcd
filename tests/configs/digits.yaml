# Real data and really trained models: see examples/README.md. Ten classes, with a cost matrix.
title: Handwritten digits
label: digit
classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
datasets: {test: ../../examples/data/digits.csv}

models:
  naive Bayes: {prediction: bayes}
  logistic:
    scores: {0: p0, 1: p1, 2: p2, 3: p3, 4: p4, 5: p5, 6: p6, 7: p7, 8: p8, 9: p9}
baseline: naive Bayes

priorities:
  cheque-amounts:
    costs: {matrix: {1: {7: 6, 8: 7, 9: 8}, 8: {1: 7}, 9: {1: 8}}}
gates:
  - accuracy >= 0.92
  - recall[8] >= 0.7
  - macro_f1 >= baseline
