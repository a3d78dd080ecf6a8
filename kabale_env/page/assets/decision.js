// What the agent said of one decision.
const MEANINGS = {
  __proto__: null,
  chance: "Each score is the policy's chance of choosing that move. The value is the reward that it expects from here, with a win counted as about 1.",
  "weighted sum": "Each score is the sum of the move's weighted features. The highest is played.",
  priority: "Each score is the rank of that kind of move in a fixed order. The highest is played.",
  "chance of winning": "Each score is the estimated chance of winning after the best line that begins with that move. Moves that dropped out early have none.",
  money: "Each score is the money that the best line from that move is expected to end with. Moves that dropped out early have none.",
  merit: "Each score, from 0 to 1, says how often the best plan from that move was winnable on sampled deals, or for Vegas money what share of the cards it brought home. It is no chance of winning. Moves that dropped out early have none.",
};
const OWN_MEANING = "Scores and value are the agent's own, from its explain(); higher is taken as better.";

// No digit that the agent did not give.
const asGiven = (number) => `${number}`;
const asChance = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

function scoreLines({ r: lines = [], m: more, k: kind, c: chosen }) {
  const scores = lines.map(([, , score]) => score);
  const isChance = kind === "chance" || kind === "chance of winning";
  const low = Math.min(0, ...scores), high = isChance ? 1 : Math.max(0, ...scores);
  const share = (score) => (100 * score) / (high - low || 1);
  const shown = isChance ? asChance : kind in MEANINGS ? (score) => score.toFixed(3) : asGiven;
  return [
    ...lines.map(([action, name, score, needsTurning]) =>
      html("div", { class: action === chosen ? "score played" : "score" },
        html("span", {}, action === chosen ? "✓ " : "", name, needsTurning ? " ↻" : ""),
        html("div", {}, html("div", { class: "bar",
          style: `margin-left: ${share(Math.min(score, 0) - low)}%; width: ${share(Math.abs(score))}%` })),
        html("span", {}, shown(score)))),
    ...(more ? [html("div", { class: "quiet" }, `and ${more} more`)] : []),
  ];
}

function decisionParts(title, note) {
  const { r: lines = [], k: kind, v: value, p: followsPlan, e: error, x: text, y: replies = [] } = note;
  const paragraph = (style, words) => (words ? [html("p", { class: style }, words)] : []);
  const valueShown = value === undefined ? "" : ` value ${kind in MEANINGS ? value.toFixed(3) : asGiven(value)}`;
  const key = lines.length ? `✓ chosen${lines.some((line) => line[3]) ? ", ↻ needs turning first" : ""}. ` : "";
  return [
    html("h3", {}, title, html("span", { class: "quiet value" }, valueShown)),
    ...paragraph("fault", error && `explain() failed: ${error}`),
    ...paragraph("plan", followsPlan && "No new search here: it follows an earlier plan, and this is that plan's score."),
    ...scoreLines(note),
    ...paragraph("said", text),
    ...replies.flatMap(([reading, reply], index) => [
      ...paragraph("said", reply || "(an empty reply)"),
      ...paragraph("reading", `${replies.length > 1 ? `Reply ${index + 1} of ${replies.length}` : "The reply"}, ${reading}`),
    ]),
    ...paragraph("quiet meaning", (lines.length || value !== undefined) && key + (kind in MEANINGS ? MEANINGS[kind] : OWN_MEANING)),
  ];
}
