// One game's replay: verdicts, table, controls, chart, decision and move list.
const MOVE_MS = 550;
const TURN_MS = 160;
const AUTO_WIN = "Auto-win: nothing is face down any more, so all the other cards go up at once.";

// Games that step together share one position, `at`. Beside a longer game it may lie past this
// one's end, while `step` stays at the end.
//
// `page.partners(player)` gives the players that step with one, itself too. `page.move(player, at,
// choice)` takes them all to a position, and `page.showsAll()` says whether hidden cards are shown.
class Player {
  constructor(game, page) {
    this.game = game;
    this.page = page;
    this.last = game.steps.length - 1;
    this.positions = positionsOf(game);
    this.review = isReviewed(game) ? new Review(game.analysis, this.positions) : null;
    this.hindsight = hindsightChoice(game.analysis);
    this.choices = [...(this.review?.mistakes ?? []), ...(this.hindsight ? [this.hindsight] : [])];
    this.at = 0;
    this.step = 0;
    this.choice = null;
    this.timer = null;
    this.node = byId("player").content.firstElementChild.cloneNode(true);
    this.addHeading();
    this.addControls();
    this.addVerdicts();
    this.addStory();
    this.addMoves();
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  reach() {
    return Math.max(...this.page.partners(this).map((player) => player.last));
  }

  isTurn(step) {
    return step >= 0 && step < this.last && !this.game.steps[step].t;
  }

  addHeading() {
    const { game } = this;
    const name = `#${game.index} ${game.agent}`;
    const about = [game.rules, ...game.changes, game.outcome];
    if (game.money !== null) about.push(dollars(game.money));
    if (game.knowsAll) about.push("knew every card");
    this.part("h2").append(`${name} `, html("small", {}, [...about, ...game.marks].join(" · ")));
    // A phone shows two games' boxes far from their headings.
    for (const box of this.node.querySelectorAll(".box")) box.prepend(html("div", { class: "whose" }, name));
  }

  addControls() {
    this.part(".back").onclick = () => this.seek(this.at - 1);
    this.part(".forward").onclick = () => this.seek(this.at + 1);
    this.part(".play").onclick = () => this.toggle();
    this.part(".slider").oninput = (event) => this.seek(Number(event.target.value));
    this.part(".decision").hidden = !this.game.steps.some((step) => step.note);
    this.part(".moves").onclick = (event) => event.currentTarget.blur(); // the page's keys go on working
  }

  addVerdicts() {
    const { analysis, end, error } = this.game;
    const open = (selector, parts) => {
      fill(this.part(selector), {}, parts).hidden = false;
    };
    if (this.review) open(".review", this.review.leadParts());
    if (analysis && analysis.verdict !== "won") {
      const onShow = this.hindsight ? () => this.examine(this.hindsight) : null;
      open(".analysis", hindsightParts(analysis, this.review, onShow));
    }
    if (end === "error") {
      open(".crash", [`The agent failed after step ${this.last}: ${error || "no message was recorded"}`]);
    }
  }

  addStory() {
    const { review } = this;
    const seek = (step) => this.examineStep(step);
    const examine = (choice) => this.examine(choice);
    const content = review ? valueChart(review, this.game.steps, { seek, examine }) : cardsChart(this.positions);
    this.chart = new Chart(this.part(".chart"), this.last, content, (step) => this.seek(step));
    if (!review) return;
    this.part(".mistakes").append(...review.mistakeParts(examine));
    this.part(".cards").append(...review.cardParts(seek));
  }

  // The review's view of a move comes before the solver's.
  choiceOf(step) {
    return this.choices.find((choice) => choice.step === step);
  }

  // Where the entry of the move list that begins at `first` ends. Plain turns share one entry.
  entryEnd(first) {
    const { steps } = this.game;
    const isPlainTurn = (step) => this.isTurn(step) && !this.choiceOf(step) && !this.review?.cardAt(step);
    const beginsEntry = (step) =>
      steps[step].np || steps[step].ch || this.choices.some((choice) => choice.decided_at === step);
    let end = first + 1;
    while (isPlainTurn(first) && isPlainTurn(end) && !beginsEntry(end)) end++;
    return end;
  }

  // What the review and the solver say of the move `step`, or at `last` of stopping.
  remarks(step) {
    const mistake = this.review?.mistakeAt(step);
    const card = this.review?.cardAt(step);
    const remarks = [];
    if (mistake) remarks.push(html("span", { class: "mistake" }, ` ? ${mistake.costWords}`));
    if (card) remarks.push(html("span", { class: card.style }, ` ${card.sign} ${card.brief}`));
    if (this.hindsight?.step === step && step < this.last) {
      remarks.push(html("span", { class: "hindsight" }, " in hindsight, lost here"));
    }
    return remarks;
  }

  moveEntry(first, end) {
    const step = this.game.steps[first];
    const count = end - first;
    const choice = this.choiceOf(first);
    const onclick = () => (choice ? this.examine(choice) : this.seek(end));
    const item = html("li", { class: this.isTurn(first) ? "turns" : "", onclick },
      html("span", { class: "quiet" }, count > 1 ? `${first + 1}–${end}` : `${end}`));
    if (step.np) item.append(html("span", { class: "pass" }, "new pass: "));
    item.append(step.t ?? `turn the hand${count > 1 ? ` ${count} times` : ""}`, ...this.remarks(first));
    if (end === this.last && this.game.autoWin) item.append(html("div", { class: "auto" }, AUTO_WIN));
    return item;
  }

  addMoves() {
    const list = this.part(".moves");
    const addChange = (step) => {
      const change = this.game.steps[step].ch;
      if (change) list.append(html("li", { class: "change" }, change));
    };
    this.entries = [];
    let first = 0;
    while (first < this.last) {
      const end = this.entryEnd(first);
      const item = this.moveEntry(first, end);
      addChange(first);
      list.append(item);
      this.entries.push({ first, end, item });
      first = end;
    }
    addChange(this.last);
    const stop = this.choiceOf(this.last);
    const onclick = () => (stop ? this.examine(stop) : this.seek(this.last));
    const item = html("li", { class: "ending", onclick }, `The end: ${this.game.outcome}`, ...this.remarks(this.last));
    list.append(item);
    this.entries.push({ first: this.last, end: this.last + 1, item });
  }

  seek(at, choice = null) {
    this.pause();
    this.page.move(this, at, choice);
  }

  bringIntoSight() {
    this.part(".view").scrollIntoView({ block: "nearest" });
  }

  examineStep(at, choice = null) {
    this.seek(at, choice);
    this.bringIntoSight();
  }

  // Shows the position in which a move was chosen, before any turning towards it.
  examine(choice) {
    this.examineStep(choice.decided_at, choice);
  }

  // To the next position, forwards or backwards, that is not amid a run of turns. Past this game's
  // end, the longer game's turns count.
  skip(direction) {
    const isAmidTurns = (at) => {
      const player = at < this.last ? this : this.page.partners(this).find((other) => at < other.last);
      return player?.isTurn(at) && player.isTurn(at - 1);
    };
    let at = this.at + direction;
    while (isAmidTurns(at)) at += direction;
    this.seek(at);
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.part(".play").textContent = "Play";
  }

  toggle() {
    if (this.timer !== null) return this.pause();
    const advance = (at) => {
      this.page.move(this, at, null);
      if (at >= this.reach()) return this.pause();
      this.timer = setTimeout(() => advance(at + 1), this.isTurn(at) ? TURN_MS : MOVE_MS);
    };
    this.part(".play").textContent = "Pause";
    advance(this.at >= this.reach() ? 0 : this.at + 1);
  }

  // The style of each marked card.
  marks() {
    const { game, step, choice } = this;
    const marks = {};
    const mark = (action, style) => {
      const card = Math.floor(action / game.targets);
      marks[card] = `${marks[card] ?? ""} ${style}`;
    };
    if (choice) {
      mark(choice.better, "better");
      if (choice.action !== null) mark(choice.action, "chosen");
    } else if (this.isTurn(step - 1)) {
      marks[this.positions[step].waste.at(-1)] = "moved";
    } else if (step > 0) {
      mark(game.steps[step - 1].a, "moved");
    }
    return marks;
  }

  // What stands under the table: the choice that is being looked at, or the luck of the last card.
  caption() {
    const { choice } = this;
    const told = (style, name, words) => html("div", {}, html("span", { class: style }, name), words);
    if (choice) {
      const played = choice.words ? [told("chosen", "Played", choice.words)] : [];
      return [...played, told("better", choice.betterName, choice.better_words), choice.note];
    }
    if (this.at > this.last) return [`This game ended at step ${this.last}.`];
    const card = this.review?.cardAt(this.step - 1);
    return card ? [html("b", { class: card.style }, `${card.sign} ${card.title} `), card.note] : [];
  }

  show(at, choice = null) {
    const reach = this.reach();
    this.at = clamp(at, 0, reach);
    this.step = Math.min(this.at, this.last);
    this.choice = choice;
    this.node.classList.toggle("in-hindsight", choice?.view === "hindsight");
    drawTable(this.part(".table"), layouts[this.game.game], this.positions[this.step], {
      allCards: this.game.knowsAll || this.page.showsAll(),
      marks: this.marks(),
      stockSize: this.positions[0].hand.length,
    });
    this.part(".choice").replaceChildren(...this.caption());
    this.part(".slider").max = reach;
    this.part(".slider").value = this.at;
    this.part(".step").textContent = `${this.at} / ${reach}`;
    this.chart.show(this.step);
    const [from, to] = choice ? [choice.decided_at, choice.step] : [this.step - 1, this.step - 1];
    this.highlightMoves(from, to);
    this.showDecision(Math.min(to, this.last - 1));
  }

  highlightMoves(from, to) {
    const list = this.part(".moves");
    if (this.step === 0) list.scrollTop = 0;
    for (const { first, end, item } of this.entries) {
      const isCurrent = first <= to && from < end;
      item.classList.toggle("current", isCurrent);
      if (isCurrent) keepInView(list, item);
    }
    if (this.step === this.last) list.scrollTop = list.scrollHeight;
  }

  // The decision behind the highlighted move. That may have come before the turning towards it.
  showDecision(played) {
    const { steps } = this.game;
    const panel = this.part(".decision");
    let made = played;
    while (made >= 0 && !steps[made].note && this.isTurn(made - 1)) made--;
    const note = steps[made]?.note;
    const lastNote = this.step === this.last ? steps[this.last].note : null;
    const parts = [];
    if (note) {
      const earlier = made === played ? "" : `, decided at step ${made + 1}`;
      parts.push(...decisionParts(`Why step ${played + 1}${earlier}`, note));
    }
    if (lastNote) parts.push(...decisionParts("Why it gave up", lastNote));
    if (!parts.length) {
      parts.push(html("h3", { class: "quiet" }, played < 0 ? "No move yet" : "No decision is recorded for this step"));
    }
    panel.replaceChildren(...parts);
    // A model's answer is the end of its reply.
    panel.scrollTop = lastNote || panel.querySelector(".reading") ? panel.scrollHeight : 0;
  }
}
