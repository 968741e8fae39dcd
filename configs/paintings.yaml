# Invented counts that you can check by hand: 16 TP, 10 FP, 30 FN, 144 TN.
title: Painting attribution
label: artist
positive: master
count: paintings
datasets: {catalogue: ../examples/data/paintings.csv}
models:
  attribution: {prediction: attributed}
report:
  orientation: predicted_rows
  words:
    case: painting
    positive: masterpiece
    negative: other painting
    false_negative: overlooked masterpiece
    false_positive: false attribution
