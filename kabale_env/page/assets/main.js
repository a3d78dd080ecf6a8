// The list of games, the switches, the address and the keys.
const { games, notice, report, layouts, alone, allCardsAtFirst } = JSON.parse(byId("data").textContent);
const allCards = byId("all-cards"), compare = byId("compare"), together = byId("together");
let current = 0, players = [], active = null;

// A report numbers its games by deal, so there the agent is part of a game's address.
const addressOf = (game) => (report ? `${game.index}.${game.row}` : `${game.index}`);

// Browsers refuse an address that changes many times a second, and a notebook's frame has none.
let addressTimer = null, addressIsStale = false;
function writeAddress() {
  addressIsStale = addressTimer !== null;
  if (alone || addressIsStale) return;
  const [first, second] = players;
  const rival = second ? `&with=${addressOf(second.game)}` : "";
  history.replaceState(null, "", `#game=${addressOf(first.game)}&step=${first.at}${rival}`);
  addressTimer = setTimeout(() => {
    addressTimer = null;
    if (addressIsStale) writeAddress();
  }, 60);
}

function activate(player) {
  active = player;
  for (const other of players) other.node.classList.toggle("active", other === player);
}

const reachOf = (player) => Math.max(...(together.checked ? players : [player]).map(({ last }) => last));

function move(mover, step) {
  for (const player of players) {
    if (player !== mover && together.checked) player.pause();
    if (player === mover || together.checked) player.show(step);
  }
  writeAddress();
}

function firstDifference() {
  const [one, other] = players.map((player) => player.game.steps);
  return one.findIndex((step, index) => step.a !== other[index].a);
}

function seat(shown, step, isLinked = false) {
  for (const player of players) player.pause();
  players = shown.map((game) => new Player(game, () => allCards.checked, move, function () { return reachOf(this); }));
  byId("players").replaceChildren(...players.map((player) => player.node));
  byId("players").classList.toggle("pair", players.length > 1);
  for (const player of players) {
    for (const event of ["pointerdown", "focusin"]) player.node.addEventListener(event, () => activate(player));
    player.show(step, player.choices.find((choice) => isLinked && choice.decided_at === step));
  }
  activate(players[0]);
  byId("pairing").hidden = players.length < 2;
  if (players.length < 2) return;
  const parting = firstDifference();
  byId("difference").disabled = parting < 0;
  byId("difference").textContent = parting < 0 ? "The games are the same" : `First difference: step ${parting + 1}`;
  byId("difference").onclick = () => players.forEach((player) => player.seek(parting + 1));
}

function choose(place, step = 0, rival = undefined, isLinked = false) {
  current = Math.max(0, Math.min(place, games.length - 1));
  const game = games[current], buttons = [...byId("games").children];
  // The list is one stop for Tab, and the arrows move within it.
  buttons.forEach((button, index) => (button.tabIndex = button.classList.toggle("current", index === current) ? 0 : -1));
  if (byId("games").contains(document.activeElement)) buttons[current].focus({ preventScroll: true });
  keepInView(byId("games").parentNode, buttons[current]);
  const rivals = games.filter((other) => other !== game && other.deal === game.deal && other.rules === game.rules);
  compare.replaceChildren(html("option", { value: "" }, rivals.length ? "nobody" : "no other game on this deal"),
    ...rivals.map((other) => html("option", { value: games.indexOf(other) }, `#${other.index} ${other.agent}`)));
  compare.disabled = !rivals.length;
  compare.value = rivals.includes(rival) ? games.indexOf(rival) : "";
  seat(rivals.includes(rival) ? [game, rival] : [game], step, isLinked);
}

function openGame(place) {
  choose(place);
  writeAddress();
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const named = (key) => games.find((game) => [addressOf(game), `${game.index}`].includes(asked.get(key)));
  const isMissing = asked.has("game") && !named("game");
  byId("notice").textContent = `${isMissing ? `Game #${asked.get("game")} is not on this page. ` : ""}${notice ?? ""}`;
  byId("notice").hidden = !byId("notice").textContent;
  addressIsStale = false;
  choose(games.indexOf(named("game")), Math.floor(Number(asked.get("step"))) || 0, named("with"), asked.has("step"));
  if (report && named("game")) byId("replay").scrollIntoView();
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
function isTaken({ key, target }) {
  if (target.matches("select") || (target.matches(".slider") && key !== " ")) return key.toLowerCase() !== "a" || target === compare;
  if (key === " " && target.matches("button, input[type=checkbox]")) return true;
  if (!SCROLLING_KEYS.includes(key)) return report && byId("replay").getBoundingClientRect().top > innerHeight / 3;
  if (target.closest("#games")) return report && !key.startsWith("Arrow");
  return report || target.closest(".moves, .decision, .review");
}

function onKey(event) {
  const act = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!act || isTaken(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act(event);
}

function gameButton(game, place) {
  const verdict = game.analysis?.verdict;
  const outcome = { "lost by a move": `✗ step ${game.analysis?.step + 1}`, "unwinnable deal": "unwinnable" }[verdict];
  const onclick = (event) => {
    openGame(place);
    if (event.detail) event.currentTarget.blur(); // after a mouse click, Space should play
  };
  return html("button", { onclick, title: game.analysis?.words ?? game.agent },
    html("span", { class: "quiet" }, `#${game.index}`), html("span", { class: "agent" }, game.agent),
    html("span", { class: game.end === "won" ? "end won" : verdict === "lost by a move" ? "end blunder" : "end" }, outcome ?? game.outcome.split(",")[0]));
}

function start() {
  document.title = `kabale: ${report?.title ?? games[0].rules}`;
  document.body.classList.toggle("alone", Boolean(alone));
  byId("replay").hidden = !games.length;
  if (!games.length) return;
  allCards.checked = Boolean(allCardsAtFirst);
  allCards.onchange = () => players.forEach((player) => player.show(player.at, player.choice));
  together.onchange = () => move(active, active.step);
  compare.onchange = () => {
    seat([games[current], ...(compare.value ? [games[compare.value]] : [])], players[0].at);
    writeAddress();
  };
  document.onkeydown = onKey;
  window.onhashchange = followAddress;
  const won = games.filter((game) => game.end === "won").length;
  byId("tally").append(`${counted(games.length, report ? "sample game" : "game")}, ${won} won`);
  byId("games").append(...games.map(gameButton));
  followAddress();
}

document.addEventListener("DOMContentLoaded", start);
