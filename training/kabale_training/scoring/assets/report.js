// The benchmark's figures, each with its 95% interval.
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
const cardCount = (mean) => mean.toFixed(1);

// A difference is green for a clear gain, red for a clear loss, and grey if its interval holds zero.
const differenceColour = ([from, to]) => (from > 0 ? "#7dbd9b" : to < 0 ? "#e79098" : "#c3c9c4");

function intervalChart(title, bars, format, isDifference = false) {
  const ends = bars.flatMap((bar) => bar.interval);
  const low = Math.min(0, ...ends), high = Math.max(0, ...ends);
  const at = (value) => 1 + (98 * (value - low)) / (high - low || 1);
  const line = (from, to, y1, y2) =>
    svg("line", { x1: `${at(from)}%`, x2: `${at(to)}%`, y1, y2, stroke: INK, "stroke-width": 1.5 });
  return html("div", {}, html("h3", {}, title), ...bars.map(({ name, value, interval: [from, to] }) =>
    html("div", { class: "interval" }, html("span", {}, name),
      svg("svg", { role: "img", "aria-label": `${name}: ${format(value)}` },
        svg("rect", { x: `${at(Math.min(0, value))}%`, width: `${Math.abs(at(value) - at(0))}%`, y: 3, height: 16, fill: isDifference ? differenceColour([from, to]) : "#7dbd9b" }),
        fill(line(0, 0, 0, 22), { class: "zero", stroke: "#5d6861", "stroke-width": 1 }, []),
        line(from, to, 11, 11), line(from, from, 6, 16), line(to, to, 6, 16)),
      html("span", {}, `${format(value)} `, html("span", { class: "quiet" }, `${format(from)} to ${format(to)}`)))));
}

function tableOf(headings, lines, wordColumns = []) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell, column) =>
    html(tag, wordColumns.includes(column) ? { class: "words" } : {}, ...[cell].flat())));
  return html("div", { class: "scrolls" }, html("table", {}, line("th", headings), ...lines.map((cells) => line("td", cells))));
}

// The link is followed by hand too, since an address that stays the same tells the page nothing.
function sampleLinks(task, won) {
  const label = ({ index, analysis }) =>
    won ? `#${index}` : `#${index} ${analysis.verdict === "lost by a move" ? `lost at step ${analysis.step + 1}` : "still winnable"}`;
  return games.filter((game) => game.task === task && (game.end === "won") === won).map((game) =>
    html("a", { href: `#game=${addressOf(game)}`, onclick: () => setTimeout(followAddress) }, label(game)));
}

function lossesPart(results) {
  const counts = (byName) => Object.entries(byName).map(([name, count]) => `${name}: ${count}`).join(", ") || "-";
  const verdicts = Object.keys(results[0].analysis.verdicts);
  return [
    html("h2", {}, `Why games were lost, on the first ${results[0].analysis.games} deals`),
    html("div", { class: "quiet" }, "The solver sees the hidden cards, so a losing move may have been right on what the agent saw. The sample losses are deals that could be won."),
    tableOf(["agent", ...verdicts, "losing moves", "median card move", "left winnable"],
      results.map(({ agent, analysis }) => [agent, ...Object.values(analysis.verdicts), counts(analysis.losing_moves_by_kind),
        analysis.median_losing_move ?? "-", counts(analysis.still_winnable_by_end)]), [6, 8]),
  ];
}

function showReport() {
  const { results, differences, ceiling, groups = [] } = report;
  const barsOf = (entries, key, nameOf = (result) => result.agent) => entries.filter((entry) => entry[key] != null)
    .map((entry) => ({ name: nameOf(entry), value: entry[key], interval: entry[`${key}_ci95`] }));
  const pairName = (pair) => `${pair.agent} − ${pair.baseline}`;
  const byReward = (bars) => ("reward" in report.options ? bars : []);
  const charts = [
    ["Games won", barsOf(results, "win_rate"), percent],
    ["Games won by each group, over seeds and deals", barsOf(groups, "win_rate", (group) => group.label), percent],
    ["Share of the winnable deals won", barsOf(results, "share_of_winnable"), percent],
    ["Mean return", byReward(barsOf(results, "mean_return")), (mean) => mean.toFixed(2)],
    ["Mean cards on the foundations", barsOf(results, "mean_foundation"), cardCount],
    ["Mean face-down cards left", barsOf(results, "mean_face_down"), cardCount],
    ["Paired difference in win rate, in points", barsOf(differences, "difference", pairName), points, true],
  ];
  const source = "seed" in report ? `seed ${report.seed}` : report.deals;
  const solved = ceiling ? ` With every card known, ${ceiling.winnable} are winnable and ${ceiling.unknown} undecided.` : "";
  const ends = ["dead end", "stalled", "gave up", "error"];
  byId("report").hidden = false;
  byId("report").append(
    html("h1", {}, report.title),
    html("div", { class: "quiet" }, `${report.games} deals from ${source}. Whiskers are 95% intervals.${solved}`),
    html("p", { id: "verdict" }, report.verdict),
    ...results.flatMap(({ agent, warnings }) => warnings.map((words) => html("p", { class: "fault" }, `${agent}: ${words}`))),
    tableOf(["agent", "won", ...ends, "ms per game", "uses", "sample wins", "sample losses"],
      results.map((result, task) => [result.agent, result.won, ...ends.map((end) => result.endings?.[end] ?? "?"),
        (1000 * result.seconds_per_game).toFixed(2), result.uses.join(", ") || "-", sampleLinks(task, true), sampleLinks(task, false)]), [7, 8, 9]),
    html("div", { class: "charts" }, ...charts.filter(([, bars]) => bars.length).map((chart) => intervalChart(...chart))),
    ...(results.every((result) => result.analysis) ? lossesPart(results) : []));
}

showReport();
