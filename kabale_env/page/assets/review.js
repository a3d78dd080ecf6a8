// What the review and the solver say of a game.
//
// A `choice` is a decision to look at, with the played move and a better one: one of the review's
// mistakes, or the solver's move in hindsight. Its `view` names it in the page's address.

// How each measure is written. `whole` gives the points or dollars that the reader sees.
const UNITS = {
  wins: {
    name: "Chance of winning",
    agentsKind: "chance of winning",
    notableLuck: 0.08,
    whole: (value) => Math.round(100 * value),
    worth: (whole) => `${whole}%`,
    size: (whole) => counted(Math.abs(whole), "point"),
    signed: (whole) => `${whole < 0 ? "−" : whole > 0 ? "+" : ""}${Math.abs(whole)}`,
  },
  money: {
    name: "Expected money",
    agentsKind: "money",
    notableLuck: 8,
    whole: Math.round,
    worth: (whole) => dollars(whole),
    size: (whole) => dollars(Math.abs(whole)),
    signed: (whole) => dollars(whole, 0, "+"),
  },
};
const MOST_NOTABLE_CARDS = 10; // that the chart and the move list mark
const LISTED_AT_FIRST = 3; // mistakes, and cards

const isReviewed = (game) => Boolean(game.analysis?.timeline);

class Review {
  constructor(record, positions) {
    this.record = record;
    this.unit = UNITS[record.measure];
    const mistakes = record.stopping ? [...record.mistakes, record.stopping] : record.mistakes;
    this.mistakes = mistakes.map((mistake) => this.choiceOf(mistake));
    this.mistakes.sort((one, other) => other.cost - one.cost);
    this.cards = record.timeline
      .filter(({ luck }) => Math.abs(luck) >= this.unit.notableLuck)
      .sort((one, other) => Math.abs(other.luck) - Math.abs(one.luck))
      .slice(0, MOST_NOTABLE_CARDS)
      .map((moment) => this.cardOf(moment, positions));
  }

  worth(value) {
    return this.unit.worth(this.unit.whole(value));
  }

  size(value) {
    return this.unit.size(this.unit.whole(value));
  }

  choiceOf(mistake) {
    const isStop = mistake.action === null;
    const values = `${this.worth(mistake.better_value)} after the better move, ${this.worth(mistake.value)} after ${isStop ? "stopping" : "this one"}`;
    return {
      ...mistake,
      view: "mistake",
      label: isStop ? "The end" : `Step ${mistake.step + 1}`,
      costWords: `cost ${this.size(mistake.cost)}`,
      betterName: "Better",
      note: `${this.unit.name}, by a deeper search than the chart's: ${values}.`,
    };
  }

  // The luck of the card, or the packet, that one step turned up.
  cardOf({ step, value, luck }, positions) {
    const shown = [...positions[step].unseen].filter((card) => !positions[step + 1].unseen.has(card));
    const cards = shown.map(nameOf).join(" ");
    const style = luck > 0 ? "lucky" : "unlucky";
    const other = shown.length > 1 ? "packet" : "card";
    return {
      step,
      value,
      luck,
      style,
      sign: luck > 0 ? "▲" : "▼",
      brief: `${cards} ${style}, ${this.unit.signed(this.unit.whole(luck))}`,
      title: `${cards} turned up, which ${luck > 0 ? "added" : "cost"} ${this.size(luck)}.`,
      note: `${this.unit.name}: ${this.worth(value)}, against ${this.worth(value - luck)} after an average ${other}.`,
    };
  }

  mistakeAt(step) {
    return this.mistakes.find((mistake) => mistake.step === step);
  }

  cardAt(step) {
    return this.cards.find((card) => card.step === step);
  }

  // The value of the position after so many steps.
  valueAfter(steps) {
    return this.record.timeline.findLast(({ step }) => step < steps)?.value ?? this.record.start;
  }

  // The parts of the result. The last is what the rounded others leave, so that they add up.
  ledger() {
    const { whole, worth, signed } = this.unit;
    const start = whole(this.record.start);
    const cards = whole(this.record.card_luck);
    const play = -whole(this.record.given_away);
    const result = whole(this.record.result);
    const part = (name, figure, title) => html("span", { title }, `${name} `, html("b", {}, figure));
    return html("div", { class: "ledger" },
      html("span", { class: "quiet" }, `${this.unit.name}:`),
      part("at the start", worth(start), "What the deal was worth to a strong player, before any face-down card turned up"),
      part("luck", signed(cards), "How much better or worse than average the cards that turned up were"),
      part("mistakes", signed(play), "What the decisions that were bad on what could be seen gave away"),
      part("unexplained", signed(result - start - cards - play), "Small slips, and the errors of the estimates"),
      part("= result", worth(result), "The sum of the four parts"));
  }

  leadParts() {
    return [html("p", { class: "summary" }, this.record.summary), this.ledger()];
  }

  mistakeParts(examine) {
    const count = this.mistakes.length;
    if (!count) return [html("h3", {}, "No mistake, on what the player could see")];
    const lines = this.mistakes.map((mistake) =>
      html("li", {},
        html("button", { onclick: () => examine(mistake) }, mistake.label),
        html("span", {},
          html("b", { class: "mistake" }, `It ${mistake.costWords}. `),
          `Played: ${mistake.words}. Better: ${mistake.better_words}.`)));
    const title = `${counted(count, "mistake")}, on what the player could see${count > 1 ? ", the costliest first" : ""}`;
    return [html("h3", {}, title), ...foldedList(lines)];
  }

  cardParts(seek) {
    if (!this.cards.length) return [];
    const lines = this.cards.map((card) =>
      html("li", {},
        html("button", { onclick: () => seek(card.step + 1) }, `Step ${card.step + 1}`),
        html("span", {}, html("b", { class: card.style }, `${card.sign} `), card.title)));
    return [html("h3", {}, "The cards that mattered most"), ...foldedList(lines)];
  }
}

function foldedList(lines) {
  const first = html("ol", {}, ...lines.slice(0, LISTED_AT_FIRST));
  const rest = lines.slice(LISTED_AT_FIRST);
  if (!rest.length) return [first];
  return [first, html("details", {}, html("summary", {}, `${rest.length} more`), html("ol", {}, ...rest))];
}

// The solver's move where the game was lost, or where it ended while it could still be won.
function hindsightChoice(analysis) {
  if (analysis?.better === undefined) return null;
  return {
    view: "hindsight",
    decided_at: analysis.decided_at,
    step: analysis.step,
    action: analysis.action ?? null,
    better: analysis.better,
    words: analysis.played_words,
    better_words: analysis.better_words,
    betterName: "In hindsight",
    note: "With every card known, the game can be won after that move.",
  };
}

// How the solver's verdict squares with what the player could see.
function caveatOf(analysis, review) {
  if (analysis.verdict === "unwinnable deal") {
    return review ? "The player could not know that. The figures above count the face-down cards as luck, one by one as they turn up." : "";
  }
  if (analysis.verdict === "unknown" && review) {
    return "The chart goes by the cards seen so far, so it may show a chance in a game that was already lost.";
  }
  if (analysis.verdict !== "lost by a move") return "";
  if (!review) return "The player did not see the hidden cards, so its move may have been right.";
  if (review.mistakeAt(analysis.step)) return `On what could be seen, step ${analysis.step + 1} was a mistake too.`;
  return `On what could be seen, step ${analysis.step + 1} was no mistake: the player could not have known.`;
}

function hindsightParts(analysis, review, onShow) {
  const parts = [html("b", {}, "In hindsight, with every card known: "), `${analysis.words} ${caveatOf(analysis, review)} `];
  if (onShow) parts.push(html("button", { onclick: onShow }, "Show it"));
  return parts;
}
