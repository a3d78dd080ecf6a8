// Drawing a position. Cards are spelt as letters, A to z for the card numbers 0 to 51.
const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const RANKS = "A 2 3 4 5 6 7 8 9 10 J Q K".split(" ");
const SUITS = ["♣", "♦", "♥", "♠"].map((sign) => sign + "\ufe0e");
const WIDTH = 72;
const HEIGHT = 100;
const HAND_MARK = 52; // marks are by card, and a turn's action has the number after the last card's

const cardsOf = (letters) => [...letters].map((letter) => LETTERS.indexOf(letter));
const rankOf = (card) => card % 13;
const suitOf = (card) => Math.floor(card / 13);
const nameOf = (card) => RANKS[rankOf(card)] + SUITS[suitOf(card)];
const inkOf = (card) => ([1, 2].includes(suitOf(card)) ? RED : INK);

// Each step stores only what changed, under the short keys of data.py.
function positionsOf(game) {
  const state = {};
  const numbersOf = (kind) => range(52).filter((number) => kind + number in state);
  return game.steps.map((step) => {
    Object.assign(state, step);
    const stock = cardsOf(state.s);
    return {
      piles: numbersOf("p").map((pile) => cardsOf(state[`p${pile}`])),
      faceDown: numbersOf("p").map((pile) => state[`d${pile}`]),
      foundations: numbersOf("f").map((index) => cardsOf(state[`f${index}`])),
      waste: stock.slice(0, state.w),
      hand: stock.slice(state.w),
      fan: stock.slice(state.w - state.n, state.w),
      status: state.b,
      unseen: new Set(cardsOf(state.u)),
    };
  });
}

const label = (x, y, size, colour, text) => svg("text", { x, y, "font-size": size, fill: colour }, text);

function panel(x, y, colour, ...children) {
  const sheet = svg("rect", { width: WIDTH, height: HEIGHT, rx: 7, fill: colour, stroke: "#3c4a41" });
  return svg("g", { transform: `translate(${x} ${y})` }, sheet, ...children);
}

const spot = (x, y, sign = "") => panel(x, y, "#125233", label(36, 64, 40, GREEN, sign));
const back = (x, y) =>
  panel(x, y, "#fdfcf7", svg("rect", { x: 4, y: 4, width: 64, height: 92, rx: 4, fill: BLUE }));

class Painter {
  constructor(position, isKnown, marks) {
    this.position = position;
    this.isKnown = isKnown;
    this.marks = marks;
  }

  card(x, y, card, isFaceDown) {
    if (isFaceDown && !this.isKnown(card)) return back(x, y);
    const ink = inkOf(card);
    const rank = RANKS[rankOf(card)];
    const sign = SUITS[suitOf(card)];
    const face = panel(x, y, isFaceDown ? "#b9c8e2" : "#fdfcf7",
      label(13, 20, rank === "10" ? 16 : 19, ink, rank),
      label(13, 40, 18, ink, sign),
      label(58, 20, 20, ink, sign),
      label(46, 86, 46, ink, sign));
    return fill(face, { class: `card ${this.marks[card] ?? ""}`, "data-card": card });
  }

  // One place of the game's layout, with its cards spread as the layout says.
  place({ spot: [kind, number], x, y, spread, suit }, lowestTop) {
    const { piles, faceDown, foundations, hand, fan } = this.position;
    if (kind === "hand") {
      return [fill(hand.length ? back(x, y) : spot(x, y), { class: this.marks[HAND_MARK] ?? "" })];
    }
    const cards = { waste: fan, pile: piles[number], foundation: foundations[number] }[kind];
    if (!cards.length) return kind === "waste" ? [] : [spot(x, y, SUITS[suit])];
    const gaps = cards.map((card) => (this.isKnown(card) ? 27 : 12));
    const squeeze = Math.min(1, (lowestTop - y) / sum(gaps.slice(0, -1)));
    const ranksAboveBase = (card) => (rankOf(card) - rankOf(foundations[0][0]) + 13) % 13;
    const corner = {
      top: () => [x, y],
      down: (card, height) => [x, y + squeeze * sum(gaps.slice(0, height))],
      right: (card, height) => [x + 24 * height, y],
      slots: (card) => [x + 30 * ranksAboveBase(card), y],
    }[spread];
    const shown = spread === "top" ? cards.slice(-1) : cards;
    return shown.map((card, height) =>
      this.card(...corner(card, height), card, kind === "pile" && height < faceDown[number]));
  }

  // One card of the strip. It is text and no drawing, so it keeps its size on a small screen.
  chip(card, place) {
    const mark = this.marks[card] ?? "";
    if (!this.isKnown(card)) return html("span", { class: `chip unseen ${mark}` });
    return html("span", { class: `chip ${place} ${mark}`, style: `color: ${inkOf(card)}`, "data-card": card },
      html("b", {}, RANKS[rankOf(card)]), SUITS[suitOf(card)]);
  }

  // The waste and then the hand, in the order of turning. Empty slots keep the strip's height.
  strip(slots) {
    const { waste, hand } = this.position;
    return [
      ...waste.map((card) => this.chip(card, "in-waste")),
      ...hand.map((card) => this.chip(card, "in-hand")),
      ...range(slots - waste.length - hand.length).map(() => html("span", { class: "chip" })),
    ];
  }
}

function drawTable(table, layout, position, { allCards, marks, stockSize }) {
  const painter = new Painter(position, (card) => allCards || !position.unseen.has(card), marks);
  const [x, y] = layout.counter;
  const cards = fill(table.querySelector("svg"), { viewBox: `0 0 ${layout.width} ${layout.height}` });
  cards.replaceChildren(
    ...layout.places.flatMap((place) => painter.place(place, layout.height - 20 - HEIGHT)),
    label(x, y + 5, 14, "#e8f3ec", `${position.hand.length} left`));
  table.querySelector(".status").textContent = position.status;
  table.querySelector(".strip").replaceChildren(...painter.strip(stockSize));
}
