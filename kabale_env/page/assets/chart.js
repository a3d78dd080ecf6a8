// A game's course, step by step. The lines stretch with the page, and the text keeps its size.

// A line has a `colour`, `points` of [step, value], and `legend(step)`. A mark is a button at a point.
class Chart {
  constructor(node, last, { low, high, ticks, lines, marks = [], key = [] }, seek) {
    this.x = (step) => (100 * step) / Math.max(last, 1);
    this.y = (value) => clamp((100 * (high - value)) / (high - low), 0, 100);
    this.lines = lines.map((line) => ({ ...line, label: html("span", { style: `color: ${line.colour}` }) }));
    this.cursor = html("div", { class: "cursor" });
    const drawing = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
      ...lines.map((line) => this.polyline(line)).reverse());
    const plot = html("div", { class: "plot" },
      ...ticks.map(([value, text]) => html("div", { class: "tick", style: `top: ${this.y(value)}%` }, html("span", {}, text))),
      drawing,
      this.cursor,
      ...marks.map((mark) => this.button(mark)));
    plot.onclick = (event) => {
      if (event.target.closest("button")) return;
      const box = plot.getBoundingClientRect();
      seek(Math.round(((event.clientX - box.left) / box.width) * last));
    };
    node.append(
      html("div", { class: "legend" }, ...this.lines.map((line) => line.label)),
      plot,
      html("div", { class: "legend quiet" }, ...key, html("span", { class: "axis" }, `steps 0 to ${last}`)));
  }

  polyline({ points, colour, isDashed }) {
    return svg("polyline", {
      points: points.map(([step, value]) => `${this.x(step)},${this.y(value)}`).join(" "),
      stroke: colour,
      class: isDashed ? "dashed" : "",
    });
  }

  button({ step, value, style, sign, title, onclick }) {
    const place = `left: ${this.x(step)}%; top: ${this.y(value)}%`;
    return html("button", { class: style, style: place, title, "aria-label": title, onclick }, sign);
  }

  show(step) {
    this.cursor.style.left = `${this.x(step)}%`;
    for (const { label, legend, isDashed } of this.lines) label.textContent = `${isDashed ? "┅" : "━"} ${legend(step)}`;
  }
}

// Without a review, there are only the cards to count.
function cardsChart(positions) {
  const line = (name, colour, count) => ({
    colour,
    points: positions.map((position, step) => [step, count(position)]),
    legend: (step) => `${name}: ${count(positions[step])}`,
  });
  return {
    low: 0,
    high: 52,
    ticks: [0, 26, 52].map((cards) => [cards, `${cards}`]),
    lines: [
      line("on the foundations", GREEN, (position) => position.foundations.flat().length),
      line("face down", BLUE, (position) => sum(position.faceDown)),
    ],
  };
}

function valueChart(review, steps, { seek, examine }) {
  const last = steps.length - 1;
  const points = range(last + 1).map((step) => [step, review.valueAfter(step)]);
  points.push([last, review.record.result]);
  const notes = steps.map(({ note }, step) => ({ ...note, step })).filter((note) => "v" in note);
  const sharesUnit = notes.every((note) => note.k === review.unit.agentsKind);
  const values = [...points.map(([, value]) => value), ...(sharesUnit ? notes.map((note) => note.v) : [])];
  const axis = review.record.measure === "money" ? moneyAxis(values) : { low: 0, high: 1, levels: [0, 0.5, 1] };
  const lines = [{ colour: BLUE, points, legend: (step) => `${review.unit.name}: ${review.worth(review.valueAfter(step))}` }];
  if (notes.length) lines.push(agentsLine(notes, axis, sharesUnit));
  const cardMarks = review.cards.map((card) => ({
    ...card,
    step: card.step + 1,
    title: `Step ${card.step + 1}: ${card.title}`,
    onclick: () => seek(card.step + 1),
  }));
  const mistakeMarks = review.mistakes.map((mistake) => ({
    step: mistake.decided_at,
    value: review.valueAfter(mistake.decided_at),
    style: "mistake",
    sign: "?",
    title: `${mistake.label}: a mistake that ${mistake.costWords}`,
    onclick: () => examine(mistake),
  }));
  const keyOf = (style, sign, name) => html("span", {}, html("b", { class: style }, sign), ` ${name}`);
  return {
    ...axis,
    ticks: axis.levels.map((value) => [value, review.worth(value)]),
    lines,
    marks: [...cardMarks, ...mistakeMarks.reverse()], // the costliest lies on top
    key: [keyOf("lucky", "▲", "lucky card"), keyOf("unlucky", "▼", "unlucky card"), keyOf("mistake", "?", "mistake")],
  };
}

function moneyAxis(values) {
  const low = Math.min(-20, 20 * Math.floor(Math.min(...values) / 20));
  const high = Math.max(20, 20 * Math.ceil(Math.max(...values) / 20));
  const levels = [low, 0, high].filter((level) => level === 0 || Math.abs(level) > (high - low) / 8);
  return { low, high, levels };
}

// A value in another unit than the review's is stretched over the axis, so only its shape counts.
function agentsLine(notes, { low, high }, sharesUnit) {
  const values = notes.map((note) => note.v);
  const least = Math.min(...values);
  const most = Math.max(...values);
  const onAxis = (value) => (sharesUnit ? value : low + ((high - low) * (value - least)) / (most - least || 1));
  const legend = (step) => {
    const note = notes.findLast((earlier) => earlier.step <= step);
    const name = sharesUnit ? "the agent's own value" : "the agent's own value, on its own scale";
    return note ? `${name}: ${valueFormat(note.k)(note.v)}` : name;
  };
  return { colour: "#8a6d1a", isDashed: true, points: notes.map((note) => [note.step, onAxis(note.v)]), legend };
}
