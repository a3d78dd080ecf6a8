// The list of games, the switches, the address and the keys.
const { games, notice, report, layouts, alone, allCardsAtFirst, firstAddress } = JSON.parse(byId("data").textContent);
const allCards = byId("all-cards");
const compare = byId("compare");
const together = byId("together");
let current = 0; // the place in the list of the game that is open
let players = [];
let active = null; // the player that the keys move

// What a player needs of the page.
const page = {
  showsAll: () => allCards.checked,
  partners: (player) => (together.checked ? players : [player]),
  move(mover, at, choice) {
    for (const player of page.partners(mover)) {
      if (player !== mover) player.pause();
      player.show(at, player === mover ? choice : null);
    }
    writeAddress();
  },
};

// A report numbers its games by deal, so there the agent is part of a game's address.
const addressOf = (game) => (report ? `${game.index}.${game.row}` : `${game.index}`);

function currentAddress() {
  const [first, second] = players;
  const address = new URLSearchParams({ game: addressOf(first.game), step: first.at });
  if (first.choice) address.set("show", first.choice.view);
  if (second) {
    address.set("with", addressOf(second.game));
    if (!together.checked) address.set("with-step", second.at);
    if (second.choice) address.set("with-show", second.choice.view);
  }
  return `#${address}`;
}

// Browsers refuse an address that changes many times a second, and a notebook's frame has none.
let addressTimer = null;
let addressIsStale = false;
function writeAddress() {
  addressIsStale = addressTimer !== null;
  if (alone || addressIsStale) return;
  history.replaceState(null, "", currentAddress());
  addressTimer = setTimeout(() => {
    addressTimer = null;
    if (addressIsStale) writeAddress();
  }, 60);
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1) || firstAddress);
  const named = (key) => games.find((game) => [addressOf(game), `${game.index}`].includes(asked.get(key)));
  const missing = asked.has("game") && !named("game") ? `Game #${asked.get("game")} is not on this page. ` : "";
  byId("notice").textContent = missing + (notice ?? "");
  byId("notice").hidden = !byId("notice").textContent;
  addressIsStale = false;
  together.checked = !asked.has("with-step");
  choose(games.indexOf(named("game")), named("with"));
  players.forEach((player, seatNumber) => {
    const prefix = seatNumber ? "with-" : "";
    const at = Math.floor(Number(asked.get(`${prefix}step`) ?? asked.get("step"))) || 0;
    const view = asked.get(`${prefix}show`);
    player.show(at, player.choices.find((choice) => choice.view === view && choice.decided_at === at));
  });
  if (report && named("game")) byId("replay").scrollIntoView();
  else players.find((player) => player.choice)?.bringIntoSight();
}

function activate(player) {
  active = player;
  for (const other of players) other.node.classList.toggle("active", other === player);
}

function offerFirstDifference() {
  const [one, other] = players.map((player) => player.game.steps);
  const parting = one.findIndex((step, index) => step.a !== other[index].a);
  const button = byId("difference");
  button.disabled = parting < 0;
  button.textContent = parting < 0 ? "The games are the same" : `First difference: step ${parting + 1}`;
  button.onclick = () => players.forEach((player) => player.seek(parting + 1));
}

// Shows one game, or two side by side.
function seat(shown, at) {
  for (const player of players) player.pause();
  players = shown.map((game) => new Player(game, page));
  const isPair = players.length > 1;
  byId("players").replaceChildren(...players.map((player) => player.node));
  byId("players").classList.toggle("pair", isPair);
  for (const player of players) {
    for (const event of ["pointerdown", "focusin"]) player.node.addEventListener(event, () => activate(player));
    player.show(at);
  }
  activate(players[0]);
  byId("pairing").hidden = !isPair;
  if (isPair) offerFirstDifference();
}

// The list is one stop for Tab, and the arrows move within it.
function markCurrentInList() {
  const list = byId("games");
  [...list.children].forEach((button, place) => {
    button.classList.toggle("current", place === current);
    button.tabIndex = place === current ? 0 : -1;
  });
  if (list.contains(document.activeElement)) list.children[current].focus({ preventScroll: true });
  keepInView(list.parentNode, list.children[current]);
}

function choose(place, rival = undefined) {
  current = clamp(place, 0, games.length - 1);
  markCurrentInList();
  const game = games[current];
  const rivals = games.filter((other) => other !== game && other.deal === game.deal && other.rules === game.rules);
  compare.replaceChildren(
    html("option", { value: "" }, rivals.length ? "nobody" : "no other game on this deal"),
    ...rivals.map((other) => html("option", { value: games.indexOf(other) }, `#${other.index} ${other.agent}`)));
  compare.disabled = !rivals.length;
  const isPair = rivals.includes(rival);
  compare.value = isPair ? games.indexOf(rival) : "";
  seat(isPair ? [game, rival] : [game], 0);
}

function openGame(place) {
  choose(place);
  writeAddress();
}

const KEYS = {
  ArrowLeft: (event) => (event.shiftKey ? active.skip(-1) : active.seek(active.at - 1)),
  ArrowRight: (event) => (event.shiftKey ? active.skip(1) : active.seek(active.at + 1)),
  ArrowUp: () => openGame(current - 1),
  ArrowDown: () => openGame(current + 1),
  Home: () => active.seek(0),
  End: () => active.seek(active.reach()),
  " ": () => active.toggle(),
  a: () => allCards.click(),
};

const SCROLLING_KEYS = ["ArrowUp", "ArrowDown", "Home", "End", " "];

// A control that has the focus keeps its own keys. So does a report, which is a page to scroll.
function isTaken({ key, shiftKey, target }) {
  if (target === compare) return true;
  if (target.matches(".slider") && key !== " " && !shiftKey) return key.toLowerCase() !== "a";
  if (key === " " && target.matches("button, summary, input[type=checkbox]")) return true;
  if (!SCROLLING_KEYS.includes(key)) return report && byId("replay").getBoundingClientRect().top > innerHeight / 3;
  if (target.closest("#games")) return report && !key.startsWith("Arrow");
  return report || target.closest(".moves, .decision");
}

function onKey(event) {
  const act = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!act || isTaken(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act(event);
}

// A few words for the list of games: the money, and what the review or else the solver blames.
function endInBrief(game) {
  const { analysis, money } = game;
  const ending = money === null ? game.outcome.split(":")[0] : dollars(money);
  if (game.end === "won" || money > 0) return ending;
  if (isReviewed(game)) return `${money === null ? "lost" : ending}: ${analysis.lost_to.join(", ") || "unclear"}`;
  if (money !== null) return ending;
  if (analysis?.verdict === "lost by a move") return `lost at step ${analysis.step + 1}`;
  return analysis?.verdict === "unwinnable deal" ? "unwinnable" : ending;
}

function gameButton(game, place) {
  const onclick = (event) => {
    openGame(place);
    if (event.detail) event.currentTarget.blur(); // after a mouse click, Space should play
  };
  const style = game.end === "won" || game.money > 0 ? "end won" : "end";
  return html("button", { onclick, title: game.analysis?.summary ?? game.analysis?.words ?? game.agent },
    html("span", { class: "quiet" }, `#${game.index}`),
    html("span", { class: "agent" }, game.agent),
    html("span", { class: style }, endInBrief(game)));
}

function tally() {
  const count = counted(games.length, report ? "sample game" : "game");
  if (games.every((game) => game.money !== null)) return `${count}, ${dollars(sum(games.map((game) => game.money)))} in all`;
  return `${count}, ${games.filter((game) => game.end === "won").length} won`;
}

function start() {
  document.title = `kabale: ${report?.title ?? games[0].rules}`;
  document.body.classList.toggle("alone", Boolean(alone));
  byId("replay").hidden = !games.length;
  if (!games.length) return;
  allCards.checked = Boolean(allCardsAtFirst);
  allCards.onchange = () => players.forEach((player) => player.show(player.at, player.choice));
  together.onchange = () => {
    const { at } = active;
    for (const player of players) player.show(at, player === active ? active.choice : null);
    writeAddress();
  };
  compare.onchange = () => {
    const rivals = compare.value ? [games[compare.value]] : [];
    seat([games[current], ...rivals], players[0].at);
    writeAddress();
  };
  document.onkeydown = onKey;
  window.onhashchange = followAddress;
  byId("tally").append(tally());
  byId("games").append(...games.map(gameButton));
  followAddress();
}

document.addEventListener("DOMContentLoaded", start);
