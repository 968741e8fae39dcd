// The "What if" section for a rule with several thresholds. Each slider adds its own change to the rule's totals.
(() => {
  "use strict";
  const panel = document.getElementById("explorer-panel");
  const { totals, weight, settings, rival, keys, paths, ordered } = JSON.parse(document.getElementById("explorer-data").textContent);
  const sliders = [...panel.querySelectorAll("[type=range]")];
  const valueOf = (index) => settings[index].values[sliders[index].value];

  const digits = (value, options) => value.toLocaleString("en-US", options);

  function shown(key, value) {
    if (value === null) return "–";
    if (key === "cost") return digits(value, value < 100 ? { maximumSignificantDigits: 3, minimumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
    const count = digits(value, { maximumFractionDigits: value < 100 ? 1 : 0 });
    return key === "reviewed" ? `${count} (${digits(value / weight, { style: "percent", minimumFractionDigits: 1 })})` : count;
  }

  // The config keys that freeze the rule, with each slider's value at its path.
  function frozen() {
    paths.forEach((path, index) => {
      const parent = path.slice(0, -1).reduce((node, key) => node[key], keys);
      parent[path.at(-1)] = valueOf(index);
    });
    return keys;
  }

  function draw() {
    for (const [key, total] of Object.entries(totals)) {
      const own = settings.reduce((sum, { changes }, index) => sum + (changes[key]?.[sliders[index].value] ?? 0), total);
      // Changes are stored to ten digits, so a total of nothing can come out as a trace.
      const sides = { own: own < 1e-8 * total ? 0 : own, chosen: total, rival: rival?.[key] };
      for (const cell of panel.querySelectorAll(`[data-metric=${key}] td`)) cell.textContent = shown(key, sides[cell.dataset.side]);
    }
    sliders.forEach((slider, index) => {
      slider.labels[0].querySelector("strong").textContent = valueOf(index);
      slider.setAttribute("aria-valuetext", valueOf(index));
    });
    // JSON is valid YAML, and keeps every name as text.
    const lines = Object.entries(frozen()).map(([key, value]) => `${key}: ${JSON.stringify(value, null, 1).replace(/\n */g, " ")}`);
    document.getElementById("explorer-command").textContent = lines.join("\n");
  }

  function reset() {
    settings.forEach(({ values, chosen }, index) => (sliders[index].value = values.indexOf(chosen)));
    draw();
  }

  for (const slider of sliders) {
    slider.addEventListener("input", () => {
      // Ordered sliders share their stops and cannot cross, so the one that moves pushes the others along.
      const moved = sliders.indexOf(slider);
      if (ordered) sliders.forEach((other, index) => (other.value = (index < moved ? Math.min : Math.max)(other.value, slider.value)));
      draw();
    });
  }
  document.getElementById("explorer-reset").addEventListener("click", reset);
  addEventListener("pageshow", draw);
  panel.hidden = false;
  reset();
})();
