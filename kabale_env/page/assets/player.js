// One game's replay: table, controls, chart, decision and move list.
const MOVE_MS = 550, TURN_MS = 160;
const AUTO_WIN = "Auto-win: nothing is face down any more, so all the other cards go up at once.";

class Player {
  // `onMove` is told each step that the user, or playing, goes to. Beside a longer game that may be
  // past this one's end: `at` counts on up to `reach()`, while `step` stays at the end.
  constructor(game, showsAll, onMove, reach) {
    Object.assign(this, { game, showsAll, onMove, reach, at: 0, step: 0, choice: null, timer: null, positions: positionsOf(game) });
    this.last = game.steps.length - 1;
    this.node = byId("player").content.firstElementChild.cloneNode(true);
    const about = [game.rules, ...game.changes, game.outcome, ...(game.knowsAll ? ["knew every card"] : []), ...game.marks];
    this.part("h2").append(`#${game.index} ${game.agent} `, html("small", {}, about.join(" · ")));
    this.part(".back").onclick = () => this.seek(this.at - 1);
    this.part(".forward").onclick = () => this.seek(this.at + 1);
    this.part(".play").onclick = () => this.toggle();
    fill(this.part(".slider"), { max: this.last, oninput: (event) => this.seek(+event.target.value) }, []);
    this.part(".details").dataset.game = `#${game.index} ${game.agent}`;
    this.part(".decision").hidden = !game.steps.some((step) => step.note);
    fill(this.part(".crash"), {}, [`The agent failed after step ${this.last}: ${game.error || "no message was recorded"}`])
      .hidden = game.end !== "error";
    this.part(".moves").onclick = (event) => event.currentTarget.blur(); // the page's keys go on working
    this.choices = [];
    this.addAnalysis();
    this.addReview();
    this.addMoves();
    this.addChart();
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  isTurn(step) {
    return step >= 0 && step < this.last && !this.game.steps[step].t;
  }

  addAnalysis() {
    const analysis = this.game.analysis;
    this.blunder = analysis?.verdict === "lost by a move" ? analysis.step : null;
    if (!analysis) return;
    const box = fill(this.part(".analysis"), {}, [analysis.words]);
    box.hidden = false;
    if ("step" in analysis) {
      this.choices.push({ ...analysis, words: analysis.played_words, note: "With every card known, the game can be won after the better move." });
      const [choice] = this.choices;
      box.append(html("button", { onclick: () => this.examine(choice) }, "Show it"));
    }
    if (analysis.verdict !== "won")
      box.append(html("div", { class: "quiet" }, "The solver sees the hidden cards, which the agent did not."));
  }

  addReview() {
    const { mistakes, measure, stopping_cost: stopping } = this.game.analysis ?? {};
    this.mistakes = new Map(mistakes?.map((mistake) => [mistake.step, mistake]));
    this.inMeasure = (cost) => (measure === "money" ? `$${cost.toFixed(0)}` : counted(Math.round(100 * cost), "point"));
    if (!mistakes) return;
    const worth = (value) => (measure === "money" ? `${value > 0 ? "+" : ""}${value.toFixed(0)}` : `${Math.round(100 * value)}%`);
    const line = (onclick, label, ...words) => html("li", {}, html("button", { onclick }, label), html("span", {}, ...words));
    const lines = mistakes.map((mistake) => {
      const note = `${measure === "money" ? "Expected money" : "Chance of winning"} ${worth(mistake.better_value)} after the better move, ${worth(mistake.value)} after this one.`;
      const choice = { ...mistake, note };
      this.choices.push(choice);
      return line(() => this.examine(choice), `Step ${mistake.step + 1}`, `Played: ${mistake.words}. Better: ${mistake.better_words}. `, html("b", {}, note));
    });
    if (stopping) lines.push(line(() => this.seek(this.last), "The end", `The game could have gone on: stopping cost ${this.inMeasure(stopping)}.`));
    const title = `${lines.length ? counted(lines.length, "mistake") : "No mistake"}${lines.length > 1 ? ", the costliest first" : ""}, judged on what the player could see.`;
    const list = html("ol", {}, ...lines), hint = html("span", { class: "more", hidden: "" }, " Scroll the list for more ↓");
    new ResizeObserver(() => (hint.hidden = list.scrollHeight <= list.clientHeight + 1)).observe(list);
    fill(this.part(".review"), {}, [title, hint, list]).hidden = false;
  }

  // Shows the position in which a move was chosen, before any turning towards it.
  examine(choice) {
    this.seek(choice.decided_at);
    this.show(choice.decided_at, choice);
    this.part(".view").scrollIntoView({ block: "nearest" });
  }

  addMoves() {
    this.entries = [];
    const { steps } = this.game;
    const folds = (step) => this.isTurn(step) && step !== this.blunder && !this.mistakes.has(step);
    const addChange = (step) => steps[step].ch && this.part(".moves").append(html("li", { class: "change" }, steps[step].ch));
    for (let first = 0, end = 1; first < this.last; first = end++) {
      while (folds(first) && folds(end) && !this.choices.some((choice) => choice.decided_at === end) && !steps[end].np && !steps[end].ch) end++;
      addChange(first);
      const count = end - first, target = end;
      const words = steps[first].t ?? `turn the hand${count > 1 ? ` ${count} times` : ""}`;
      const kind = first === this.blunder ? "blunder" : this.isTurn(first) ? "turns" : "";
      const item = html("li", { class: kind, onclick: () => this.seek(target) },
        html("span", { class: "quiet" }, count > 1 ? `${first + 1}–${end}` : `${end}`),
        steps[first].np ? html("span", { class: "pass" }, "new pass: ") : "", words, kind === "blunder" ? " ✗ lost here" : "",
        this.mistakes.has(first) ? html("span", { class: "mistake" }, ` ? cost ${this.inMeasure(this.mistakes.get(first).cost)}`) : "",
        end === this.last && this.game.autoWin ? html("div", { class: "auto" }, AUTO_WIN) : "");
      this.entries.push({ first, end, item });
      this.part(".moves").append(item);
    }
    addChange(this.last);
    this.part(".moves").append(html("li", { class: "ending" }, `The end: ${this.game.outcome}`));
  }

  addChart() {
    const chart = this.part(".chart"), y = (cards) => 112 - (cards * 88) / 52;
    this.x = (step) => 28 + (step * 592) / Math.max(this.last, 1);
    const upright = (step, stroke) => svg("line", { x1: this.x(step), x2: this.x(step), y1: 22, y2: 114, stroke });
    this.series = [
      ["on the foundations", GREEN, (position) => position.foundations.flat().length],
      ["face down", BLUE, (position) => sum(position.faceDown)],
    ].map(([name, colour, count], index) => {
      const counts = this.positions.map(count);
      const points = counts.map((cards, step) => `${this.x(step)},${y(cards)}`).join(" ");
      const legend = svg("text", { x: 28 + 200 * index, y: 13, fill: colour });
      chart.append(legend, svg("polyline", { points, fill: "none", stroke: colour, "stroke-width": 2 }));
      return { name, counts, legend };
    });
    for (const cards of [0, 26, 52])
      chart.prepend(svg("line", { x1: 28, x2: 620, y1: y(cards), y2: y(cards), stroke: "#d9ded9" }),
        svg("text", { x: 22, y: y(cards) + 4, "text-anchor": "end", fill: "#5d6861" }, `${cards}`));
    if (this.blunder !== null) chart.append(upright(this.blunder + 1, RED));
    chart.append((this.cursor = upright(0, INK)));
    chart.onclick = (event) => {
      const box = chart.getBoundingClientRect();
      this.seek(Math.round(((((event.clientX - box.left) * 628) / box.width - 28) / 592) * this.last));
    };
  }

  seek(step) {
    this.pause();
    this.onMove(this, step);
  }

  // To the next position, forwards or backwards, that is not amid a run of turns.
  skip(direction) {
    let step = this.step + direction;
    while (this.isTurn(step) && this.isTurn(step - 1)) step += direction;
    this.seek(step);
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.part(".play").textContent = "Play";
  }

  toggle() {
    if (this.timer !== null) return this.pause();
    const advance = (step) => {
      this.onMove(this, step);
      if (step >= this.reach()) return this.pause();
      this.timer = setTimeout(() => advance(step + 1), this.isTurn(step) ? TURN_MS : MOVE_MS);
    };
    this.part(".play").textContent = "Pause";
    advance(this.at >= this.reach() ? 0 : this.at + 1);
  }

  marks() {
    const { game, step, choice } = this, marks = {};
    const mark = (action, style) => {
      const card = Math.floor(action / game.targets); // the turn has the number after the last card's
      marks[card] = `${marks[card] ?? ""} ${style}`;
    };
    if (choice) {
      mark(choice.better, "better");
      if ("action" in choice) mark(choice.action, "chosen");
    } else if (this.isTurn(step - 1)) marks[this.positions[step].waste.at(-1)] = "moved";
    else if (step > 0) mark(game.steps[step - 1].a, "moved");
    return marks;
  }

  show(wanted, choice = null) {
    this.at = Math.max(0, Math.min(wanted, this.reach()));
    const { game } = this, step = (this.step = Math.min(this.at, this.last));
    this.choice = choice;
    drawTable(this.part(".table"), layouts[game.game], this.positions[step], game.knowsAll || this.showsAll(), this.marks());
    const told = (style, name, words) => (words ? [html("div", {}, html("span", { class: style }, name), words)] : []);
    this.part(".choice").replaceChildren(...(choice ? [...told("chosen", "Played", choice.words), ...told("better", "Better", choice.better_words), choice.note] : []));

    this.part(".slider").value = step;
    this.part(".step").textContent = `${step} / ${this.last}`;
    fill(this.cursor, { x1: this.x(step), x2: this.x(step) }, []);
    for (const { name, counts, legend } of this.series) legend.textContent = `━ ${name}: ${counts[step]}`;
    const list = this.part(".moves"), [from, to] = choice ? [choice.decided_at, choice.step] : [step - 1, step - 1];
    if (step === 0) list.scrollTop = 0;
    for (const { first, end, item } of this.entries)
      if (item.classList.toggle("current", first <= to && from < end)) keepInView(list, item);
    if (step === this.last) list.scrollTop = list.scrollHeight;
    this.showDecision(Math.min(to, this.last - 1));
  }

  // The decision behind the highlighted move. That may have come before the turning towards it.
  showDecision(played) {
    const { steps } = this.game, panel = this.part(".decision");
    let made = played;
    while (made >= 0 && !steps[made].note && this.isTurn(made - 1)) made--;
    const nothing = html("h3", { class: "quiet" }, played < 0 ? "No move yet" : "No decision is recorded for this step");
    const title = made === played ? `Why step ${played + 1}` : `Why step ${played + 1}, decided at step ${made + 1}`;
    const stop = this.step === this.last && steps[this.last].note;
    panel.replaceChildren(...(steps[made]?.note ? decisionParts(title, steps[made].note) : stop ? [] : [nothing]),
      ...(stop ? decisionParts("Why it stopped", stop) : []));
    // A model's answer is the end of its reply.
    panel.scrollTop = stop || panel.querySelector(".reading") ? panel.scrollHeight : 0;
  }
}
