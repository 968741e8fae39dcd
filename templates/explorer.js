// The "What if" section. `state` is the one truth: each control writes to it, and `draw` shows it.
// A rule is a list of parts, each with its own cases and one threshold, or the two of a band.
(() => {
  "use strict";
  const element = (name) => document.getElementById(`explorer-${name}`);
  const data = JSON.parse(element("data").textContent);
  const { say, models, subsets } = data;
  const panel = element("panel");
  // "rp" and "rn" are the positives and the negatives that are sent to review.
  const POSITIVE = ["tp", "fn", "rp"];
  const CELLS = [...POSITIVE, "fp", "tn", "rn"];
  const OPERATORS = { "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b, "^": Math.pow };
  // Sums of weights can land a few units in the last place away from what they equal.
  const ROUNDING = 1e-10;
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  // `setting` has each slider's threshold, and `share` the cap on reviews that chose them. A cost is null while it varies.
  let state;

  // Numbers. These follow the report's own formats, which never round to none or to all.

  function fixed(value, decimals) {
    // Python rounds an exact half to the even digit, where toFixed rounds it up.
    const [whole, fraction = ""] = value.toFixed(100).split(".");
    const cut = decimals ? `${whole}.${fraction.slice(0, decimals)}` : whole;
    const rounded = /^50*$/.test(fraction.slice(decimals)) && cut.at(-1) % 2 === 0 ? cut : value.toFixed(decimals);
    return rounded.replace(/^\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
  }

  function percent(share) {
    const value = share * 100;
    if (value === 0 || value === 100) return `${value}%`;
    for (let decimals = 1; decimals <= 4; decimals++) {
      if (![0, 100].includes(Number(fixed(value, decimals)))) return `${fixed(value, decimals)}%`;
    }
    return value < 50 ? "<0.0001%" : ">99.9999%";
  }

  function number(value) {
    if (value < 0) return `−${number(-value)}`;
    if (value === 0) return "0";
    if (value < 1e-6 || value >= 1e15) return value.toExponential(2).replace(/(?<=e.)\d$/, "0$&").replace("-", "−");
    let decimals = Math.max(2 - Math.floor(Math.log10(value)), 0);
    while (value < 1 && Number(fixed(value, decimals)) === 1 && decimals < 9) decimals++;
    return fixed(value, decimals);
  }

  const count = (value) => (Math.abs(value - Math.round(value)) <= ROUNDING * value ? fixed(value, 0) : number(value));

  // A comma is a decimal mark, unless it could as well part thousands, as in 1,200.
  function parse(typed) {
    const plain = typed.trim().replace("−", "-");
    if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain) || !/^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(plain)) return NaN;
    const value = Number(plain.replace(",", "."));
    return Math.abs(value) <= 1e15 ? value : NaN;
  }

  // Counts. An outcome has the cells of each part, or is undefined where the page has no counts.

  function stepsOf(model, { dataset, models: counts }) {
    const { steps, part } = counts[model] ?? {};
    if (part === undefined) return steps;
    const whole = subsets.find((one) => one.dataset === dataset && !one.slice);
    return stepsOf(model, whole).map((own, index) => (index === part ? own : null));
  }

  // What is flagged and what is left at each stop, from what each stop adds.
  function totals(steps) {
    if (!steps.totals) {
      const [flagged, left, last] = [[], [], steps.length - 1];
      for (let index = 0; index < last; index++) flagged[index] = (flagged[index - 1] ?? 0) + steps[index];
      for (let index = last; index > 0; index--) left[index - 1] = (left[index] ?? 0) + steps[index];
      steps.totals = { flagged, left };
    }
    return steps.totals;
  }

  // One part's cells, with cases flagged up to the stop `flag` and reviewed from there up to the stop `review`.
  function cellsAt({ positive, negative, varying_costs }, review, flag = review) {
    const [p, n] = [totals(positive), totals(negative)];
    const amounts = {};
    for (const [cell, steps] of Object.entries(varying_costs ?? {})) {
      amounts[cell] = totals(steps)[cell === "fn" ? "left" : "flagged"][cell === "fp" ? flag : review];
    }
    const [tp, fp, fn, tn] = [p.flagged[flag], n.flagged[flag], p.left[review], n.left[review]];
    if (data.task === "multiclass") return { tp, fp, fn: 0, tn: 0, rp: fn + tn, rn: 0, amounts };
    return { tp, fp, fn, tn, rp: p.flagged[review] - tp, rn: n.flagged[review] - fp, amounts };
  }

  // The stop that stands for a threshold, and the threshold that its counts are exact for.
  function locate(model, part, wanted) {
    const { stops, flagsHigh } = models[model];
    const step = stops[part].filter((stop) => (flagsHigh ? stop >= wanted : stop <= wanted)).length;
    const distance = (index) => Math.abs((stops[part][index] ?? Infinity) - wanted);
    const index = distance(step - 1) <= distance(step) ? step - 1 : step;
    // If no case of any dataset lies between two stops, every threshold between them gives the same counts.
    const wholes = subsets.filter(({ slice }) => !slice).map((whole) => stepsOf(model, whole)?.[part]);
    const isSame = wholes.every((steps) => !steps || (steps.positive[step] === 0 && steps.negative[step] === 0));
    return { index, threshold: isSame ? wanted : stops[part][index] };
  }

  const ownSetting = (model) => models[model].sliders.map(({ value }) => value);
  const slidersOf = (model, part) => models[model].sliders.flatMap((slider, index) => (slider.part === part ? [index] : []));
  const placesOf = (model, part, setting) => slidersOf(model, part).map((at) => locate(model, part, setting[at]).index);

  // With no `setting`, it is at the model's rule in the report.
  function outcome(model, subset, setting) {
    const [steps, { cells, cost, ofScores } = {}] = subset ? [stepsOf(model, subset), subset.models[model] ?? {}] : [];
    if (!steps) return cells && !setting ? { parts: cells, cost, ofScores } : undefined;
    if (!setting && !models[model].hasRule) return undefined;
    const parts = steps.map((own, part) => own && cellsAt(own, ...placesOf(model, part, setting ?? ownSetting(model))));
    return { parts, ofScores, cost: !setting || `${setting}` === `${ownSetting(model)}` ? cost : null };
  }

  const pooled = (parts) => Object.fromEntries(CELLS.map((cell) => [cell, sum(parts.map((part) => part?.[cell] ?? 0))]));

  // What turns each cell into its share of all cases, at the prevalence that the report restates figures for.
  function scales(parts) {
    const cells = data.task === "multilabel" ? parts[0] : pooled(parts);
    const [positives, negatives] = [cells.tp + cells.fn + cells.rp, cells.fp + cells.tn + cells.rn];
    const restated = (cell) => (POSITIVE.includes(cell) ? data.prevalence / positives : (1 - data.prevalence) / negatives);
    return Object.fromEntries(CELLS.map((cell) => [cell, data.prevalence ? restated(cell) : 1 / (positives + negatives)]));
  }

  // What one part adds to the cost per case. `unknown` stands in for an amount that the results do not store.
  function partCost(cells, part, scale, stated = state.costs, unknown = NaN) {
    const costs = { ...stated, ...data.labelCosts[part] };
    const counted = { tp: cells.tp + cells.rp, fn: cells.fn, fp: cells.fp };
    const of = (cell) => (costs[cell] === null ? (cells.amounts?.[cell] ?? unknown) : counted[cell] * costs[cell]) * scale[cell];
    return of("tp") + of("fn") + of("fp") + costs.review * (cells.rp * scale.rp + cells.rn * scale.rn);
  }

  const hasOwnCosts = () => Object.keys(data.costs).some((cell) => state.costs[cell] !== data.costs[cell]);

  // NaN where it is undefined, and null where the results do not store enough.
  function cost({ parts, cost: reported }) {
    const scale = scales(parts);
    const total = (...options) => sum(parts.map((cells, part) => (cells ? partCost(cells, part, scale, ...options) : 0)));
    if (!Number.isFinite(scale.tp + scale.fp)) return NaN;
    // Another order of adding could round a half the other way than the report does.
    if (reported != null && !hasOwnCosts()) return reported;
    if (!Number.isNaN(total())) return total();
    // The reported cost holds the varying costs together, so it serves as long as all of them are kept.
    if (reported == null || Object.keys(data.costs).some((cell) => data.costs[cell] === null && state.costs[cell] !== null)) return null;
    const changed = reported + (total(state.costs, 0) - total(data.costs, 0));
    return changed < reported * ROUNDING ? 0 : changed;
  }

  const evaluate = (tree, cells) =>
    Array.isArray(tree) ? OPERATORS[tree[0]](evaluate(tree[1], cells), evaluate(tree[2], cells)) : (cells[tree] ?? tree);

  function figure(key, found) {
    if (!found) return null;
    if (key === "cost") return cost(found);
    const cells = pooled(found.parts);
    if (!(key in data.formulas)) return key === "review" ? cells.rp + cells.rn : cells[key];
    const { tree, over, restates } = data.formulas[key];
    if (!tree) return found.ofScores[key] ?? null;
    if (over !== null) {
      const values = (over === "mean" ? found.parts : [found.parts[over]]).map((own) => evaluate(tree, own)).filter(Number.isFinite);
      return sum(values) / values.length;
    }
    const scale = scales(found.parts);
    if (restates && data.prevalence) for (const cell of CELLS) cells[cell] *= scale[cell];
    return evaluate(tree, cells);
  }

  // The cheapest setting on the rows shown that reviews no more than `cap` of them. Each part is settled on its own.
  function cheapest(cap = 1) {
    const { model, setting } = state;
    const [{ stops, canReview }, subset, found] = [models[model], subsets[state.subset], [...setting]];
    const scale = scales(outcome(model, subset, setting).parts);
    stepsOf(model, subset).forEach((steps, part) => {
      if (!steps) return;
      const [sliders, now] = [slidersOf(model, part), placesOf(model, part, setting)];
      const measure = (...places) => {
        const cells = cellsAt(steps, ...places);
        return [partCost(cells, part, scale), cells.rp * scale.rp + cells.rn * scale.rn];
      };
      // A band's cost and its share of reviews are each a sum of one term for each of its ends.
      const isBand = sliders.length > 1;
      const [ofFirst, ofSecond] = [stops[part].map((_, at) => measure(at, isBand ? 0 : at)), stops[part].map((_, at) => measure(0, at))];
      const length = (places) => sum(places.map((at, end) => (at === now[end] ? 0 : `${stops[part][at]}`.length)));
      let best;
      ofFirst.forEach((first, at) => {
        for (let second = 0; second <= (isBand ? at : 0); second++) {
          const [price, share] = first.map((term, which) => term + ofSecond[second][which] - ofSecond[0][which]);
          if (Number.isNaN(price) || (canReview && share > cap + 1e-12)) continue;
          const places = isBand ? [at, second] : [at];
          // A tie goes to the fewest reviews, and then to the present threshold or the shortest.
          const apart = (a, b) => (Math.abs(a - b) > ROUNDING * Math.abs(b) + 1e-15 ? a - b : 0);
          const order = best ? apart(price, best.price) || apart(share, best.share) || length(places) - length(best.places) : -1;
          if (order < 0) best = { price, share, places };
        }
      });
      best?.places.forEach((at, end) => at === now[end] || (found[sliders[end]] = stops[part][at]));
    });
    return found;
  }

  // How a model stands against one check: its `margin` is negative if it breaks it, and null if that is not known here.
  function judged({ key, subset, comparison, against, group, factor, offset }, model, setting) {
    const value = figure(key, outcome(model, subsets[subset], setting));
    const reference = against === "baseline" ? outcome(data.baseline, subsets[subset]) : against && outcome(model, subsets[group], setting);
    const base = against ? figure(key, reference) : 0;
    if (![value, base, offset].every(Number.isFinite)) return { margin: null };
    const limit = base * factor + offset;
    const slack = ROUNDING * Math.abs(limit) || Number.MIN_VALUE;
    const margin = (comparison.startsWith(">") ? value - limit : limit - value) + (comparison.endsWith("=") ? slack : -slack);
    return { value, limit, margin };
  }

  // Drawing.

  function node(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  const filled = (sentence, values) => sentence.split(/\{(\w+)\}/).map((part, index) => (index % 2 ? values[part] : part));
  const plain = (sentence, values) => filled(sentence, values).join("");

  // A live region that is written again is read out again.
  function write(name, ...children) {
    const fresh = node("div", "", ...children);
    if (element(name).textContent !== fresh.textContent) element(name).replaceChildren(...fresh.childNodes);
  }

  function shown(key, value) {
    if (!Number.isFinite(value)) return value === null ? say.unknown : say.undefined;
    return (!(key in data.formulas) ? count : data.formulas[key].isPercent && value >= 0 ? percent : number)(value);
  }

  function change(key, value, base, better) {
    const gap = value - base;
    if (![value, base].every(Number.isFinite)) return [node("small", "", plain(say.from, { value: shown(key, base) }))];
    if (Math.abs(gap) <= ROUNDING * Math.min(Math.abs(base), 1e9)) return [node("small", "", say.same)];
    const size = data.formulas[key]?.isPercent ? plain(say.points, { value: percent(Math.abs(gap)).slice(0, -1) }) : shown(key, Math.abs(gap));
    const tone = better && (gap < 0 === (better === "lower") ? "better" : "worse");
    return [node("span", tone, gap < 0 ? "−" : "+", size), " ", node("small", "", plain(say.from, { value: shown(key, base) }))];
  }

  function drawFigures(own) {
    const subset = subsets[state.subset];
    const sides = { reviewed: outcome(data.candidate, subset), other: outcome(state.other, subset) };
    panel.querySelector("th[data-side=other] bdi").textContent = models[state.other].name;
    for (const cell of panel.querySelectorAll("[data-side=reviewed]")) cell.hidden = !models[data.candidate].hasRule;
    for (const cell of panel.querySelectorAll("[data-side=other]")) cell.hidden = models.length === 1;
    for (const row of panel.querySelectorAll("[data-figure]")) {
      const { figure: key, better } = row.dataset;
      const value = figure(key, own);
      for (const cell of row.querySelectorAll("td")) {
        const { side } = cell.dataset;
        cell.replaceChildren(...(side === "own" ? [shown(key, value)] : sides[side] ? change(key, value, figure(key, sides[side]), better) : [say.unknown]));
      }
    }
    const cells = pooled(own.parts);
    for (const cell of panel.querySelectorAll("[data-cell]")) {
      const name = cell.dataset.cell;
      const share = cells[name] / sum(CELLS.filter((one) => POSITIVE.includes(one) === POSITIVE.includes(name)).map((one) => cells[one])) || 0;
      const colour = { t: "29, 95, 165", f: "180, 80, 15", r: "86, 96, 112" }[name[0]];
      cell.style.background = `rgba(${colour}, ${0.05 + 0.45 * (name[0] === "t" ? share : Math.sqrt(share))})`;
      cell.textContent = count(cells[name]);
    }
  }

  function drawSliders(own) {
    const { model, setting } = state;
    const [{ sliders, stops, flagsHigh, hasRule }, steps, scale] = [models[model], stepsOf(model, subsets[state.subset]), scales(own.parts)];
    sliders.forEach(({ part, value }, index) => {
      const control = element("sliders").children[index];
      control.hidden = !own.parts[part] || !sum(Object.values(pooled([own.parts[part]])));
      if (control.hidden) return;
      const [places, end, last] = [placesOf(model, part, setting), slidersOf(model, part).indexOf(index), stops[part].length - 1];
      const across = (at) => (flagsHigh ? last - at : at);
      const costs = stops[part].map((_, at) => partCost(cellsAt(steps[part], ...pushed(places, end, at)), part, scale));
      // The ends can cost many times the least, and would flatten the part that matters.
      const least = Math.min(...costs);
      const range = Math.max(Math.min(Math.max(...costs), 4 * least || Infinity), costs[places[end]]) - least || 1;
      const line = costs.map((price, at) => `${(100 * across(at)) / last} ${95 - (90 * (price - least)) / range}`);
      const upright = (at) => `M${(100 * across(at)) / last} 0V100`;
      control.querySelector(".cost").setAttribute("d", Number.isFinite(least) ? `M${line.join("L")}` : "M0 0");
      control.querySelector(".own").setAttribute("d", upright(places[end]));
      control.querySelector(".reviewed").setAttribute("d", hasRule ? upright(locate(model, part, value).index) : "M0 0");
      Object.assign(control.querySelector("[type=range]"), { value: across(places[end]), ariaValueText: setting[index] });
    });
  }

  // One line for each check that the setting breaks, at the place where it does worst.
  function drawChecks() {
    const [lines, unchecked] = [[], new Set()];
    const checks = data.checks.filter(({ against }) => against !== "baseline" || state.model !== data.baseline);
    for (const title of new Set(checks.map(({ kind, text }) => `${kind} ${text}`))) {
      const found = checks.filter(({ kind, text }) => `${kind} ${text}` === title).map((check) => ({ check, ...judged(check, state.model, state.setting) }));
      const [worst, ...others] = found.filter(({ margin }) => margin < 0).sort((a, b) => a.margin - b.margin);
      if (found.some(({ margin }) => margin === null)) unchecked.add(found[0].check.text);
      if (!worst) continue;
      const { kind, text, key, subset } = worst.check;
      const rows = node("bdi", "name", element("subset").options[subset].text);
      const values = { check: node("code", "", text), rows, value: shown(key, worst.value), limit: shown(key, worst.limit), count: others.length };
      const more = (judged(worst.check, data.candidate).margin < 0 ? say.alsoReviewed : "") + (others.length ? say.elsewhere : "");
      lines.push(node("p", "broken", ...filled(say[kind] + say.breach + more, values)));
    }
    if (!lines.length && checks.some(({ text }) => !unchecked.has(text))) lines.push(node("p", "note", unchecked.size ? say.unbrokenHere : say.unbroken));
    if (unchecked.size) lines.push(node("p", "note", plain(say.unchecked, { checks: [...unchecked].join(", ") })));
    write("checks", ...lines);
  }

  function drawCommand() {
    const { first, explored, priorities, last, stated } = data.command;
    const fill = (template, value) => template.replace(/\x01(\w+)\x01/g, (_, slot) => value(slot));
    const entry = (model, setting) => fill(models[model].entry, (index) => setting[index]);
    // The models that the setting is held against are kept from being tuned again.
    const others = [...new Set([state.other, data.baseline])].filter((model) => model !== state.model && models[model].isTuned);
    const rules = [entry(state.model, state.setting), ...others.map((model) => entry(model, ownSetting(model)))];
    const costs = hasOwnCosts() ? [fill(priorities, (cell) => state.costs[cell] ?? stated[cell])] : [];
    const command = [first, ...models[state.model].lines, fill(explored, () => `{${rules.join(", ")}}`), ...costs, ...last].join(" \\\n  ");
    if (command !== element("command").textContent) write("copied");
    write("command", command);
  }

  // The box that is being typed in keeps its text. `problem` says what is wrong with that.
  function draw({ box: typing, problem, notice } = {}) {
    const own = outcome(state.model, subsets[state.subset], state.setting);
    for (const name of ["model", "other", "subset"]) element(name).value = state[name];
    const reviewed = Number((100 * figure("review_rate", models[state.model].canReview && own)).toPrecision(3));
    const boxes = [
      ...[...element("sliders").querySelectorAll("[type=text]")].map((box, index) => [box, state.setting[index]]),
      ...Object.entries(state.costs).map(([cell, value]) => [element(cell), value]),
      [element("share"), state.share ?? reviewed],
    ];
    for (const [box, value] of boxes.filter(([box]) => box)) {
      if (box !== typing) box.value = value ?? "";
      box.ariaInvalid = box === typing && Boolean(problem);
    }
    element("cheapest").disabled = !Number.isFinite(cost(own));
    write("notice", problem ? say[problem] : (notice ?? ""));
    drawSliders(own);
    drawFigures(own);
    drawChecks();
    drawCommand();
  }

  // Controls.

  // The stops of a part's sliders once one has moved. A band's ends cannot cross, so it pushes the other along.
  const pushed = (places, moved, to) => places.map((at, end) => (end === moved ? to : (end < moved ? Math.max : Math.min)(at, to)));

  function moveTo(slider, wanted) {
    const { sliders, flagsHigh } = models[state.model];
    const { threshold } = locate(state.model, sliders[slider].part, wanted);
    for (const at of slidersOf(state.model, sliders[slider].part)) {
      state.setting[at] = at === slider ? threshold : (at < slider === flagsHigh ? Math.min : Math.max)(state.setting[at], threshold);
    }
    state.share = null;
    return { notice: threshold === wanted ? "" : plain(say.snapped, { typed: wanted, threshold }) };
  }

  // Each keystroke starts from the state before the first, so that a text that is refused leaves no trace of its start.
  function onTyping(box, apply) {
    let before, after;
    box.addEventListener("input", () => {
      if (after !== JSON.stringify(state)) before = JSON.stringify(state);
      state = JSON.parse(before);
      box.outcome = apply(box.value.trim()) ?? {};
      after = JSON.stringify(state);
      draw({ box, ...box.outcome });
    });
    box.addEventListener("change", () => {
      after = null;
      draw(box.outcome.problem ? { box, ...box.outcome } : box.outcome);
    });
  }

  function chooseModel(model) {
    const { sliders, stops, flagsHigh, hasRule, canReview } = models[model];
    Object.assign(state, { model, setting: ownSetting(model), share: null });
    subsets.forEach((subset, index) => (element("subset").options[index].disabled = !stepsOf(model, subset)));
    if (!subsets[state.subset] || !stepsOf(model, subsets[state.subset])) {
      state.subset = subsets.findIndex(({ dataset, slice }) => dataset === data.measuredOn && !slice);
    }
    if (!hasRule) state.setting = cheapest();
    element("share-label").hidden = !canReview;
    element("sliders").replaceChildren();
    sliders.forEach(({ label, part }, index) => {
      element("sliders").append(element("slider").content.cloneNode(true));
      const [name, box, range] = element("sliders").lastElementChild.querySelectorAll("bdi, input");
      name.textContent = label;
      Object.assign(range, { max: stops[part].length - 1, ariaLabel: label });
      range.addEventListener("input", () => draw(moveTo(index, stops[part][flagsHigh ? range.max - range.value : range.value])));
      onTyping(box, (typed) => (Number.isNaN(parse(typed)) ? { problem: "badThreshold" } : moveTo(index, parse(typed))));
    });
    draw();
  }

  function reset() {
    state = { other: data.rival, costs: { ...data.costs } };
    chooseModel(models[data.candidate].sliders.length ? data.candidate : Number(element("model").options[0].value));
  }

  for (const cell of Object.keys(data.costs).filter(element)) {
    element(cell).placeholder = data.costs[cell] === null ? say.varies : "";
    onTyping(element(cell), (typed) => {
      const costs = { ...state.costs, [cell]: typed === "" && data.costs[cell] === null ? null : parse(typed) };
      const isFree = (own) => (own.fn ?? costs.fn) === 0 && (own.fp ?? costs.fp) === 0;
      if (!(costs[cell] >= 0)) return { problem: "badCost" };
      if ((data.labelCosts.length ? data.labelCosts : [{}]).some(isFree)) return { problem: "zeroCosts" };
      state.costs = costs;
      if (state.share !== null) state.setting = cheapest(state.share / 100);
    });
  }
  onTyping(element("share"), (typed) => {
    const share = parse(typed.replace(/%$/, ""));
    if (!(share >= 0 && share <= 100)) return { problem: "badShare" };
    Object.assign(state, { share, setting: cheapest(share / 100) });
  });
  element("model").addEventListener("change", ({ target }) => chooseModel(Number(target.value)));
  element("other").addEventListener("change", ({ target }) => {
    state.other = Number(target.value);
    draw();
  });
  element("subset").addEventListener("change", ({ target }) => {
    Object.assign(state, { subset: Number(target.value), share: null });
    draw();
  });
  element("cheapest").addEventListener("click", () => {
    Object.assign(state, { setting: cheapest(), share: null });
    draw();
  });
  element("reset").addEventListener("click", reset);
  element("copy").addEventListener("click", async () => {
    let isCopied = true;
    try {
      await navigator.clipboard.writeText(element("command").textContent);
    } catch {
      // A notebook's frame, or a page served without HTTPS, has only the older way.
      getSelection().selectAllChildren(element("command"));
      isCopied = document.execCommand("copy");
    }
    write("copied", isCopied ? say.copied : say.notCopied);
  });
  // After Back or a reload, a browser may put old values into the controls without an event.
  addEventListener("pageshow", () => draw());
  panel.hidden = false;
  reset();
})();
