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
    const piles = range(7).filter((pile) => `p${pile}` in state);
    const stock = cardsOf(state.s);
    return {
      piles: piles.map((pile) => cardsOf(state[`p${pile}`])),
      faceDown: piles.map((pile) => state[`d${pile}`]),
      foundations: range(4).map((index) => cardsOf(state[`f${index}`])),
      waste: stock.slice(0, state.w),
      hand: stock.slice(state.w),
      fan: stock.slice(state.w - state.n, state.w),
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

  stock(x, y, counterX, counterY) {
    const { hand, fan } = this.position;
    this.add(hand.length ? back(x, y) : spot(x, y));
    fan.forEach((card, index) => this.card(x + 86 + 24 * index, y, card));
    this.add(label(counterX, counterY, 14, "#e8f3ec", `${hand.length} left`));
  }

  // The waste and then the hand, in the order of turning, as far as they are known.
  stockOrder(y) {
    const { waste, hand } = this.position;
    const step = Math.min(24, 580 / (waste.length + hand.length));
    [...waste, ...hand].forEach((card, place) => {
      const x = 20 + step * place + (place < waste.length ? 0 : 8), middle = x + step / 2 - 1;
      const known = this.isKnown(card);
      const paper = place < waste.length ? "#fdfcf7" : "#b9c8e2";
      const chip = svg("g", { class: known ? this.marks[card] ?? "" : "" },
        svg("rect", { x, y, width: step - 2, height: 32, rx: 3, fill: known ? paper : BLUE }));
      if (known) chip.append(label(middle, y + 14, 11, inkOf(card), RANKS[rankOf(card)]),
        label(middle, y + 28, 13, inkOf(card), SUITS[suitOf(card)]));
      this.add(chip);
    });
  }

  klondike() {
    const { piles, faceDown, foundations } = this.position;
    this.stock(20, 20, 56, 139);
    foundations.forEach((cards, suit) => {
      const x = 20 + 86 * (3 + suit);
      if (cards.length) this.card(x, 20, cards.at(-1));
      else this.add(spot(x, 20, SUITS[suit]));
    });
    piles.forEach((cards, column) => {
      const x = 20 + 86 * column;
      const steps = cards.map((card) => (this.isKnown(card) ? 27 : 12));
      const squeeze = Math.min(1, 330 / sum(steps.slice(0, -1)));
      if (!cards.length) this.add(spot(x, 150));
      cards.forEach((card, height) =>
        this.card(x, 150 + squeeze * sum(steps.slice(0, height)), card, height < faceDown[column]));
    });
  }

  kabale() {
    const { piles, faceDown, foundations } = this.position;
    const baseRank = rankOf(foundations[0][0]);
    piles.forEach((cards, line) => {
      const y = 20 + 112 * line;
      if (!cards.length) this.add(spot(20, y));
      if (!foundations[line].length) this.add(spot(188, y));
      cards.forEach((card, height) => this.card(20 + 24 * height, y, card, height < faceDown[line]));
      for (const card of foundations[line])
        this.card(188 + 29 * ((rankOf(card) - baseRank + 13) % 13), y, card);
    });
    this.stock(188, 476, 140, 532);
  }
}

function drawTable(target, game, position, allCards, marks) {
  const painter = new Painter(position, (card) => allCards || !position.unseen.has(card), marks);
  painter[game.game]();
  painter.stockOrder(590);
  fill(target, { viewBox: "0 0 628 636" }, []).replaceChildren(...painter.nodes);
}
