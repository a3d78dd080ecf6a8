// The benchmark's figures, each with its 95% interval.
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
const signed = (mean) => `${mean > 0 ? "+" : ""}${mean.toFixed(2)}`;

// A difference is green for a clear gain, red for a clear loss, and grey if its interval holds zero.
const signColour = ([from, to]) => (from > 0 ? "#7dbd9b" : to < 0 ? "#e79098" : "#c3c9c4");

// Each bar has an estimate: its mean, and its interval if it has one.
function intervalChart(title, bars, format, isDifference = false) {
  const ends = bars.flatMap(({ estimate }) => estimate.flat());
  const low = Math.min(0, ...ends), high = Math.max(0, ...ends);
  const at = (value) => 1 + (98 * (value - low)) / (high - low || 1);
  const line = (from, to, y1, y2) =>
    svg("line", { x1: `${at(from)}%`, x2: `${at(to)}%`, y1, y2, stroke: INK, "stroke-width": 1.5 });
  const whisker = ([from, to]) => [line(from, to, 11, 11), line(from, from, 6, 16), line(to, to, 6, 16)];
  return html("div", {}, html("h3", {}, title), ...bars.map(({ name, shipped, estimate: [value, interval] }) =>
    html("div", { class: "interval" }, html("span", {}, name),
      svg("svg", { role: "img", "aria-label": `${name}: ${format(value)}` },
        svg("rect", { x: `${at(Math.min(0, value))}%`, width: `${Math.abs(at(value) - at(0))}%`, y: 3, height: 16,
          fill: isDifference ? signColour(interval ?? [0, 0]) : shipped ? "#c3c9c4" : "#8fa8d6" }),
        fill(line(0, 0, 0, 22), { class: "zero", stroke: "#5d6861", "stroke-width": 1 }, []),
        ...(interval ? whisker(interval) : [])),
      html("span", {}, `${format(value)} `, html("span", { class: "quiet" }, interval?.map(format).join(" to ") ?? "")))));
}

function tableOf(headings, lines, wordColumns = []) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell, column) =>
    html(tag, wordColumns.includes(column) ? { class: "words" } : {}, ...[cell].flat())));
  return html("div", { class: "scrolls" }, html("table", {}, line("th", headings), ...lines.map((cells) => line("td", cells))));
}

// The link is followed by hand too, since an address that stays the same tells the page nothing.
function sampleLinks(row, won) {
  const label = ({ index, analysis }) =>
    won || !analysis ? `#${index}` : `#${index} ${analysis.verdict === "lost by a move" ? `lost at step ${analysis.step + 1}` : "still winnable"}`;
  return games.filter((game) => game.row === row && (game.end === "won") === won).map((game) =>
    html("a", { href: `#game=${addressOf(game)}${game.analysis?.step === undefined ? "" : `&step=${game.analysis.decided_at}`}`, onclick: () => setTimeout(followAddress) }, label(game)));
}

function lossesPart(results) {
  const counts = (byName) => Object.entries(byName).map(([name, count]) => `${name}: ${count}`).join(", ") || "-";
  const verdicts = Object.keys(results[0].analysis.verdicts);
  return [
    html("h2", {}, `Why games were lost, on the first ${counted(results[0].analysis.games, "deal")}`),
    html("div", { class: "quiet" }, "The solver sees the hidden cards, so a losing move may have been right on what the agent saw. The sample losses are deals that could be won."),
    tableOf(["agent", ...verdicts, "losing moves", "median card move", "left winnable"],
      results.map(({ agent, analysis }) => [agent, ...Object.values(analysis.verdicts), counts(analysis.losing_moves_by_kind),
        analysis.median_losing_move ?? "-", counts(analysis.still_winnable_by_end)]), [6, 8]),
  ];
}

// All rows of a measure share one chart, and so one scale. The game's own measure leads.
function chartsOf({ rows, pairs, money, returnName }) {
  const bars = (entries, key) => entries.filter((entry) => entry[key]).map((entry) => ({ ...entry, estimate: entry[key] }));
  const wins = [["Games won", bars(rows, "wins"), percent], ["Paired difference in win rate, in points", bars(pairs, "wins"), points, true]];
  const returns = returnName ? [[returnName[0].toUpperCase() + returnName.slice(1), bars(rows, "return"), signed],
    [`Paired difference in ${returnName}`, bars(pairs, "return"), signed, true]] : [];
  return [...(money ? [...returns, ...wins] : [...wins, ...returns]), ["Share of the winnable deals won", bars(rows, "share"), percent]]
    .filter(([, shown]) => shown.length).map((chart) => intervalChart(...chart));
}

function samplesPart(runs) {
  const lines = runs.map(({ agent }, row) => [agent, sampleLinks(row, true), sampleLinks(row, false)]).filter(([, won, lost]) => won.length + lost.length);
  return lines.length ? [fill(tableOf(["agent", "sample wins", "sample losses"], lines, [1, 2]), { id: "samples" }, [])] : [];
}

function showReport() {
  const [scores, ...details] = report.tables.map((sheet) => tableOf(sheet.headings, sheet.lines, sheet.text_columns));
  const analysed = report.runs.filter((run) => run.analysis);
  byId("report").hidden = false;
  byId("report").append(
    html("h1", {}, report.title),
    html("p", { id: "verdict" }, report.verdict),
    scores,
    html("ul", { id: "remarks" }, ...report.remarks.map((words) => html("li", {}, words))),
    html("p", { class: "quiet" }, "Brackets and whiskers are 95% intervals. A green difference is a clear gain for the agent that is named first, and a red one a clear loss."),
    html("div", { class: "charts" }, ...chartsOf(report)),
    html("h2", {}, "How the games went"), ...details, ...samplesPart(report.runs),
    ...(analysed.length ? lossesPart(analysed) : []));
}

showReport();
