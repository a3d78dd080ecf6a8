// What the agent said of one decision.
const MEANINGS = {
  __proto__: null,
  chance: "Each score is the policy's chance of choosing that move. The value is the reward that it expects from here, with a win counted as about 1.",
  "weighted sum": "Each score is the sum of the move's weighted features. The highest is played.",
  priority: "Each score is the rank of that kind of move in a fixed order. The highest is played.",
  "chance of winning": "Each score is the estimated chance of winning after the best line that begins with that move. Moves that the search pruned have no score.",
  money: "Each score is the money that the best line from that move is expected to end with. Moves that the search pruned have no score.",
  merit: "Each score, from 0 to 1, says how often the best plan from that move was winnable on sampled deals, or for Vegas money what share of the cards it brought home. It is no chance of winning. Moves that the search pruned have no score.",
};
const OWN_MEANING = "Scores and value are the agent's own, from its explain(); higher is taken as better.";

// No digit that the agent did not give.
const asGiven = (number) => `${number}`;
const asChance = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

// A policy's scores are chances, but its value is a reward.
function valueFormat(kind) {
  if (kind === "chance of winning") return asChance;
  if (kind === "money") return (amount) => dollars(amount, 2);
  return kind in MEANINGS ? (number) => number.toFixed(3) : asGiven;
}
const scoreFormat = (kind) => (kind === "chance" ? asChance : valueFormat(kind));

function scoreLines({ r: lines = [], m: more, k: kind, c: chosen }) {
  const scores = lines.map(([, , score]) => score);
  const format = scoreFormat(kind);
  const low = Math.min(0, ...scores);
  const high = format === asChance ? 1 : Math.max(0, ...scores);
  const percentOfBar = (score) => (100 * score) / (high - low || 1);
  const shown = lines.map(([action, name, score, needsTurning]) => {
    const isChosen = action === chosen;
    const style = `margin-left: ${percentOfBar(Math.min(score, 0) - low)}%; width: ${percentOfBar(Math.abs(score))}%`;
    return html("div", { class: isChosen ? "score played" : "score" },
      html("span", {}, isChosen ? "✓ " : "", name, needsTurning ? " ↻" : ""),
      html("div", {}, html("div", { class: "bar", style })),
      html("span", {}, format(score)));
  });
  if (more) shown.push(html("div", { class: "quiet" }, `and ${more} more`));
  return shown;
}

function replyParts(replies) {
  return replies.flatMap(([reading, reply], index) => {
    const name = replies.length > 1 ? `Reply ${index + 1} of ${replies.length}` : "The reply";
    return [
      html("p", { class: "said" }, reply || "(an empty reply)"),
      html("p", { class: "reading" }, `${name}, ${reading}`),
    ];
  });
}

function meaningOf(lines, kind) {
  const meaning = MEANINGS[kind] ?? OWN_MEANING;
  if (!lines.length) return meaning;
  const someNeedTurning = lines.some(([, , , needsTurning]) => needsTurning);
  return `✓ chosen${someNeedTurning ? ", ↻ needs turning first" : ""}. ${meaning}`;
}

function decisionParts(title, note) {
  const { r: lines = [], k: kind, v: value, p: followsPlan, e: error, x: text, y: replies = [] } = note;
  const hasValue = value !== undefined;
  const valueShown = hasValue ? ` value ${valueFormat(kind)(value)}` : "";
  const parts = [html("h3", {}, title, html("span", { class: "quiet value" }, valueShown))];
  const say = (style, words) => parts.push(html("p", { class: style }, words));
  if (error) say("fault", `explain() failed: ${error}`);
  if (followsPlan) say("plan", "No new search here: it follows an earlier plan, and this is that plan's score.");
  parts.push(...scoreLines(note));
  if (text) say("said", text);
  parts.push(...replyParts(replies));
  if (lines.length || hasValue) say("quiet meaning", meaningOf(lines, kind));
  return parts;
}
