// Drawing a position. Cards are spelt as letters, A to z for the card numbers 0 to 51.
const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const RANKS = "A 2 3 4 5 6 7 8 9 10 J Q K".split(" ");
const SUITS = ["♣", "♦", "♥", "♠"].map((sign) => sign + "\ufe0e");
const WIDTH = 72, HEIGHT = 100;

const cardsOf = (letters) => [...letters].map((letter) => LETTERS.indexOf(letter));
const rankOf = (card) => card % 13;
const suitOf = (card) => Math.floor(card / 13);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Each step stores only what changed.
function positionsOf(game) {
  const state = {};
  return game.steps.map((step) => {
    Object.assign(state, step);
    const [piles, foundations] = ["p", "f"].map((kind) => range(52).filter((number) => kind + number in state));
    const stock = cardsOf(state.s);
    return {
      piles: piles.map((pile) => cardsOf(state[`p${pile}`])),
      faceDown: piles.map((pile) => state[`d${pile}`]),
      foundations: foundations.map((index) => cardsOf(state[`f${index}`])),
      waste: stock.slice(0, state.w),
      hand: stock.slice(state.w),
      fan: stock.slice(state.w - state.n, state.w),
      status: state.b,
      unseen: new Set(cardsOf(state.u)),
    };
  });
}

const label = (x, y, size, fill, text) => svg("text", { x, y, "font-size": size, fill }, text);
const inkOf = (card) => ([1, 2].includes(suitOf(card)) ? RED : INK);

function panel(x, y, fill, ...children) {
  const sheet = svg("rect", { width: WIDTH, height: HEIGHT, rx: 7, fill, stroke: "#3c4a41" });
  return svg("g", { transform: `translate(${x} ${y})` }, sheet, ...children);
}

const spot = (x, y, sign = "") => panel(x, y, "#125233", label(36, 64, 40, GREEN, sign));
const back = (x, y) =>
  panel(x, y, "#fdfcf7", svg("rect", { x: 4, y: 4, width: 64, height: 92, rx: 4, fill: BLUE }));

class Painter {
  constructor(position, isKnown, marks) {
    Object.assign(this, { position, isKnown, marks, nodes: [] });
  }

  add(...nodes) {
    this.nodes.push(...nodes);
  }

  card(x, y, card, faceDown = false) {
    if (faceDown && !this.isKnown(card)) return this.add(back(x, y));
    const ink = inkOf(card), sign = SUITS[suitOf(card)];
    const face = panel(x, y, faceDown ? "#b9c8e2" : "#fdfcf7",
      label(13, 20, rankOf(card) === 9 ? 16 : 19, ink, RANKS[rankOf(card)]),
      label(13, 40, 18, ink, sign), label(58, 20, 20, ink, sign), label(46, 86, 46, ink, sign));
    this.add(fill(face, { class: `card ${this.marks[card] ?? ""}`, "data-card": card }, []));
  }

  // One place of the game's layout, with its cards spread as the layout says.
  place({ spot: [kind, number], x, y, spread, suit }, room) {
    const { piles, faceDown, foundations, hand, fan } = this.position;
    if (kind === "hand") return this.add(fill(hand.length ? back(x, y) : spot(x, y), { class: this.marks[52] ?? "" }, []));
    const cards = { waste: fan, pile: piles[number], foundation: foundations[number] }[kind];
    if (!cards.length && kind !== "waste") this.add(spot(x, y, SUITS[suit]));
    const steps = cards.map((card) => (this.isKnown(card) ? 27 : 12));
    const squeeze = Math.min(1, (room - y) / sum(steps.slice(0, -1)));
    const corner = {
      top: () => [x, y],
      down: (card, height) => [x, y + squeeze * sum(steps.slice(0, height))],
      right: (card, height) => [x + 24 * height, y],
      slots: (card) => [x + 30 * ((rankOf(card) - rankOf(foundations[0][0]) + 13) % 13), y],
    }[spread];
    (spread === "top" ? cards.slice(-1) : cards).forEach((card, height) =>
      this.card(...corner(card, height), card, kind === "pile" && height < faceDown[number]));
  }

  // The waste and then the hand, in the order of turning, as far as they are known.
  stockOrder(y) {
    const { waste, hand } = this.position;
    const step = Math.min(24, 580 / (waste.length + hand.length));
    [...waste, ...hand].forEach((card, place) => {
      const x = 20 + step * place + (place < waste.length ? 0 : 8), middle = x + step / 2 - 1;
      const known = this.isKnown(card);
      const paper = place < waste.length ? "#fdfcf7" : "#b9c8e2";
      const chip = svg("g", { class: `chip ${this.marks[card] ?? ""}`, ...(known ? { "data-card": card } : {}) },
        svg("rect", { x, y, width: step - 2, height: 32, rx: 3, fill: known ? paper : BLUE }));
      if (known) chip.append(label(middle, y + 14, 11, inkOf(card), RANKS[rankOf(card)]),
        label(middle, y + 28, 13, inkOf(card), SUITS[suitOf(card)]));
      this.add(chip);
    });
  }
}

function drawTable(target, layout, position, allCards, marks) {
  const painter = new Painter(position, (card) => allCards || !position.unseen.has(card), marks);
  for (const place of layout.places) painter.place(place, layout.height - 20 - HEIGHT);
  const [x, y] = layout.counter;
  painter.add(label(x, y + 5, 14, "#e8f3ec", `${position.hand.length} left`));
  painter.add(fill(label(layout.width - 20, layout.height - 18, 15, "#e8f3ec", position.status), { class: "status" }, []));
  painter.stockOrder(layout.height - 10);
  fill(target, { viewBox: `0 0 ${layout.width} ${layout.height + 36}` }, []).replaceChildren(...painter.nodes);
}
