# The painting attribution, with a logo, an accent colour, notes and a section of its own.
title: Painting attribution
label: artist
positive: master
count: paintings
datasets: {catalogue: ../../examples/data/paintings.csv}
models:
  attribution: {prediction: attributed}
report:
  templates: ../../examples/theme
  logo: ../../examples/theme/logo.svg
  accent: "#5b2a86"
  sections: [notes, checklist, matrices, data]
  notes: The catalogue has only paintings whose artist is beyond doubt, so disputed ones may fare worse.
  sign_off: [Curator]
