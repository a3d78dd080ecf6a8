// The benchmark's figures, each with its 95% interval.
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
const signed = (mean) => `${mean > 0 ? "+" : ""}${mean.toFixed(2)}`;
const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1);
const NEUTRAL = "#c3c9c4";

// A difference is green for a clear gain, red for a clear loss, and grey if its interval holds zero.
function differenceColour({ estimate: [, interval] }) {
  const [from, to] = interval ?? [0, 0];
  if (from > 0) return "#7dbd9b";
  return to < 0 ? "#e79098" : NEUTRAL;
}
const rowColour = ({ shipped }) => (shipped ? NEUTRAL : "#8fa8d6");

// A bar for each entry that has an estimate under `key`: its mean, and its interval if it has one.
function intervalChart(title, entries, key, format, colourOf) {
  const bars = entries.filter((entry) => entry[key]).map((entry) => ({ ...entry, estimate: entry[key] }));
  if (!bars.length) return null;
  const ends = bars.flatMap(({ estimate }) => estimate.flat());
  const low = Math.min(0, ...ends);
  const high = Math.max(0, ...ends);
  const at = (value) => 1 + (98 * (value - low)) / (high - low || 1);
  const line = (from, to, y1, y2) =>
    svg("line", { x1: `${at(from)}%`, x2: `${at(to)}%`, y1, y2, stroke: INK, "stroke-width": 1.5 });
  const whisker = ([from, to]) => [line(from, to, 11, 11), line(from, from, 6, 16), line(to, to, 6, 16)];
  const barOf = (bar) => {
    const [mean, interval] = bar.estimate;
    const width = Math.abs(at(mean) - at(0));
    const drawing = svg("svg", { role: "img", "aria-label": `${bar.name}: ${format(mean)}` },
      svg("rect", { x: `${at(Math.min(0, mean))}%`, width: `${width}%`, y: 3, height: 16, fill: colourOf(bar) }),
      fill(line(0, 0, 0, 22), { class: "zero", stroke: GREY, "stroke-width": 1 }),
      ...(interval ? whisker(interval) : []));
    const bounds = html("span", { class: "quiet" }, interval?.map(format).join(" to ") ?? "");
    return html("div", { class: "interval" }, html("span", {}, bar.name), drawing, html("span", {}, `${format(mean)} `, bounds));
  };
  return html("div", {}, html("h3", {}, title), ...bars.map(barOf));
}

// All rows of a measure share one chart, and so one scale. The game's own measure leads.
function chartsOf({ rows, pairs, money, returnName }) {
  const winCharts = (key, remark = "") => [
    intervalChart(`Games won${remark}`, rows, key, percent, rowColour),
    intervalChart(`Paired difference in win rate, in points${remark}`, pairs, key, points, differenceColour),
  ];
  const returnCharts = (key, remark = "") => [
    intervalChart(`${capitalised(returnName)}${remark}`, rows, key, signed, rowColour),
    intervalChart(`Paired difference in ${returnName}${remark}`, pairs, key, signed, differenceColour),
  ];
  const wins = winCharts("wins");
  const returns = returnName ? returnCharts("return") : [];
  const adjusted = (money ? returnCharts : winCharts)("adjusted", ", adjusted for luck");
  const share = intervalChart("Share of the winnable deals won", rows, "share", percent, rowColour);
  const charts = money ? [...returns, ...adjusted, ...wins] : [...wins, ...adjusted, ...returns];
  return [...charts, share].filter(Boolean);
}

function tableOf(headings, lines, wordColumns = []) {
  const cellOf = (tag, cell, column) => html(tag, wordColumns.includes(column) ? { class: "words" } : {}, ...[cell].flat());
  const lineOf = (tag, cells) => html("tr", {}, ...cells.map((cell, column) => cellOf(tag, cell, column)));
  const table = html("table", {}, lineOf("th", headings), ...lines.map((cells) => lineOf("td", cells)));
  return html("div", { class: "scrolls" }, table);
}

function sampleLink(game) {
  const { index, analysis } = game;
  let href = `#game=${addressOf(game)}`;
  let label = `#${index}`;
  if (hindsightChoice(analysis)) {
    href += `&step=${analysis.decided_at}&show=hindsight`;
    label += analysis.verdict === "lost by a move" ? ` lost at step ${analysis.step + 1}` : " still winnable";
  }
  // The link is followed by hand too, since an address that stays the same tells the page nothing.
  return html("a", { href, onclick: () => setTimeout(followAddress) }, label);
}

function samplesPart(runs) {
  const links = (row, won) => games.filter((game) => game.row === row && (game.end === "won") === won).map(sampleLink);
  const lines = runs
    .map(({ agent }, row) => [agent, links(row, true), links(row, false)])
    .filter(([, wins, losses]) => wins.length || losses.length);
  if (!lines.length) return [];
  return [fill(tableOf(["agent", "sample wins", "sample losses"], lines, [1, 2]), { id: "samples" })];
}

function lossesPart(runs) {
  const analysed = runs.filter((run) => run.analysis);
  if (!analysed.length) return [];
  const listed = (counts) => Object.entries(counts).map(([name, count]) => `${name}: ${count}`).join(", ") || "-";
  const { games: deals, verdicts } = analysed[0].analysis;
  const headings = ["agent", ...Object.keys(verdicts), "losing moves", "median card move", "still winnable, by ending"];
  const lines = analysed.map(({ agent, analysis }) => [
    agent,
    ...Object.values(analysis.verdicts),
    listed(analysis.losing_moves_by_kind),
    analysis.median_losing_move ?? "-",
    listed(analysis.still_winnable_by_end),
  ]);
  return [
    html("h2", {}, `Why games were lost, on the first ${counted(deals, "deal")}`),
    html("div", { class: "quiet" }, "The solver sees the hidden cards, so a losing move may still have been a sensible choice. The sample losses are deals that could be won."),
    tableOf(headings, lines, [6, 8]),
  ];
}

function showReport() {
  const [scores, ...details] = report.tables.map((sheet) => tableOf(sheet.headings, sheet.lines, sheet.text_columns));
  byId("report").hidden = false;
  byId("report").append(
    html("h1", {}, report.title),
    html("p", { id: "verdict" }, report.verdict),
    scores,
    html("ul", { id: "remarks" }, ...report.remarks.map((words) => html("li", {}, words))),
    html("p", { class: "quiet" }, "Brackets and whiskers are 95% intervals. A green difference is a clear gain for the agent that is named first, and a red one a clear loss."),
    html("div", { class: "charts" }, ...chartsOf(report)),
    html("h2", {}, "How the games went"),
    ...details,
    ...samplesPart(report.runs),
    ...lossesPart(report.runs));
}

showReport();
