(() => {
  "use strict";
  const element = (name) => document.getElementById(`explorer-${name}`);
  const data = JSON.parse(element("data").textContent);
  const panel = element("panel");
  const steps = [1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 500, 1000];
  const rounded = (ratio) => Number(ratio.toPrecision(6));
  const ratios = [...new Set([...steps, ...steps.map((step) => 1 / step), data.ratio].map(rounded))].sort((a, b) => a - b);
  let curve;

  // These follow the report's own formats, which never round to none or to all.
  const grouped = (value, decimals) =>
    value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

  function percent(share) {
    const value = share * 100;
    if (value === 0 || value === 100) return `${value}%`;
    for (let decimals = 1; decimals <= 4; decimals++) {
      if (![0, 100].includes(Number(value.toFixed(decimals)))) return `${value.toFixed(decimals)}%`;
    }
    return value < 50 ? "<0.0001%" : ">99.9999%";
  }

  function number(value) {
    if (value === 0) return "0";
    let decimals = Math.min(20, Math.max(2 - Math.floor(Math.log10(value)), 0));
    while (value < 1 && Number(value.toFixed(decimals)) === 1 && decimals < 9) decimals++;
    return grouped(value, decimals);
  }

  const count = (value) => (Number.isInteger(value) ? grouped(value, 0) : number(value));
  const ratio = () => ratios[element("ratio").value];

  function figures(index) {
    const [tp, fp, fn, tn] = ["tp", "fp", "fn", "tn"].map((cell) => curve[cell][index]);
    const total = tp + fp + fn + tn;
    return {
      recall: tp / (tp + fn),
      precision: tp / (tp + fp),
      fpr: fp / (fp + tn),
      alert_rate: (tp + fp) / total,
      accuracy: (tp + tn) / total,
      f1: (2 * tp) / (2 * tp + fp + fn),
      cost: (ratio() * fn + fp) / total,
    };
  }

  const everyFigure = () => curve.threshold.map((_, index) => figures(index));
  // The slider runs from low thresholds to high ones, whichever side is flagged.
  const flipped = (index) => (curve.when.startsWith(">") ? curve.threshold.length - 1 - index : index);

  function cheapest() {
    const costs = everyFigure().map((each) => each.cost);
    return costs.indexOf(Math.min(...costs));
  }

  function drawMatrix(index) {
    const partners = { tp: "fn", fn: "tp", fp: "tn", tn: "fp" };
    for (const cell of panel.querySelectorAll("[data-cell]")) {
      const name = cell.dataset.cell;
      const share = curve[name][index] / (curve[name][index] + curve[partners[name]][index]);
      const isRight = name.startsWith("t");
      const depth = 0.55 * (isRight ? share : Math.sqrt(share)) || 0;
      cell.style.background = isRight ? `rgba(29, 95, 165, ${depth})` : `rgba(180, 80, 15, ${depth})`;
      cell.querySelector("strong").textContent = count(curve[name][index]);
      cell.querySelector("span").textContent = Number.isNaN(share) ? "" : `${percent(share)} of its actual class`;
    }
  }

  function drawChart(name, across, up, all, current) {
    const chart = panel.querySelector(`[data-chart=${name}]`);
    const costs = all.map((each) => each.cost);
    const top = up === "cost" ? Math.max(Math.min(Math.max(...costs), 5 * Math.min(...costs)), current.cost) || 1 : 1;
    const place = (each) => [36 + 156 * each[across], 122 - 116 * (each[up] / top)];
    const isDrawn = (each) => !Number.isNaN(each[across] + each[up]);
    const path = all.filter(isDrawn).map((each, order) => `${order ? "L" : "M"}${place(each).join(" ")}`);
    chart.style.color = curve.colour;
    chart.querySelector(".curve").setAttribute("d", path.join(""));
    chart.querySelector(".top").textContent = up === "cost" ? number(top) : "100%";
    const [x, y] = isDrawn(current) ? place(current) : [-20, -20];
    chart.querySelector("circle").setAttribute("transform", `translate(${x} ${y})`);
  }

  function yaml(threshold) {
    const [miss, alarm] = ratio() >= 1 ? [ratio(), 1] : [1, Number((1 / ratio()).toPrecision(4))];
    const side = curve.when === ">=" ? "" : `, positive_when: "${curve.when}"`;
    const quoted = (name) => JSON.stringify(name);
    return [
      "models:",
      `  ${quoted(curve.model)}: {score: ${quoted(curve.column)}, threshold: ${threshold}${side}}`,
      "priorities:",
      `  what-if: {costs: {false_negative: ${miss}, false_positive: ${alarm}}}`,
    ].join("\n");
  }

  function draw() {
    const index = flipped(Number(element("threshold").value));
    const [all, threshold] = [everyFigure(), curve.threshold[index]];
    element("rule").textContent = `Flag when ${curve.column} ${curve.when} ${threshold}`;
    element("threshold").setAttribute("aria-valuetext", threshold);
    element("ratio-text").textContent = Number(ratio().toPrecision(4));
    element("ratio").setAttribute("aria-valuetext", ratio());
    element("yaml").textContent = yaml(threshold);
    for (const cell of panel.querySelectorAll("[data-metric]")) {
      const value = all[index][cell.dataset.metric];
      const show = ["f1", "cost"].includes(cell.dataset.metric) ? number : percent;
      cell.textContent = Number.isNaN(value) ? "undefined" : show(value);
    }
    drawMatrix(index);
    drawChart("cost", "alert_rate", "cost", all, all[index]);
    drawChart("roc", "fpr", "recall", all, all[index]);
    drawChart("precision", "recall", "precision", all, all[index]);
  }

  function moveTo(index) {
    element("threshold").value = flipped(index);
    draw();
  }

  function load() {
    curve = data.curves.find((each) => each.model === element("model").value && each.dataset === element("dataset").value);
    element("threshold").max = curve.threshold.length - 1;
    moveTo(curve.chosen === null ? cheapest() : curve.threshold.indexOf(curve.chosen));
  }

  function reset() {
    for (const key of ["model", "dataset"]) {
      const names = [...new Set(data.curves.map((each) => each[key]))];
      element(key).replaceChildren(...names.map((name) => new Option(name, name, false, name === data[key])));
    }
    element("ratio").max = ratios.length - 1;
    element("ratio").value = ratios.indexOf(rounded(data.ratio));
    load();
  }

  for (const key of ["model", "dataset"]) element(key).addEventListener("change", load);
  for (const key of ["threshold", "ratio"]) element(key).addEventListener("input", draw);
  element("cheapest").addEventListener("click", () => moveTo(cheapest()));
  element("reset").addEventListener("click", reset);
  panel.hidden = false;
  reset();
})();
