// The benchmark's figures, each with its 95% interval.
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
const signed = (mean) => `${mean > 0 ? "+" : ""}${mean.toFixed(2)}`;
const cardCount = (mean) => mean.toFixed(1);

// A signed figure is green for a clear gain, red for a clear loss, and grey if its interval holds zero.
const signColour = ([from, to]) => (from > 0 ? "#7dbd9b" : to < 0 ? "#e79098" : "#c3c9c4");

function intervalChart(title, bars, format, isSigned = false) {
  const ends = bars.flatMap((bar) => bar.interval);
  const low = Math.min(0, ...ends), high = Math.max(0, ...ends);
  const at = (value) => 1 + (98 * (value - low)) / (high - low || 1);
  const line = (from, to, y1, y2) =>
    svg("line", { x1: `${at(from)}%`, x2: `${at(to)}%`, y1, y2, stroke: INK, "stroke-width": 1.5 });
  return html("div", {}, html("h3", {}, title), ...bars.map(({ name, value, interval: [from, to] }) =>
    html("div", { class: "interval" }, html("span", {}, name),
      svg("svg", { role: "img", "aria-label": `${name}: ${format(value)}` },
        svg("rect", { x: `${at(Math.min(0, value))}%`, width: `${Math.abs(at(value) - at(0))}%`, y: 3, height: 16, fill: isSigned ? signColour([from, to]) : "#7dbd9b" }),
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
function sampleLinks(row, won) {
  const label = ({ index, analysis }) =>
    won || !analysis ? `#${index}` : `#${index} ${analysis.verdict === "lost by a move" ? `lost at step ${analysis.step + 1}` : "still winnable"}`;
  return games.filter((game) => game.row === row && (game.end === "won") === won).map((game) =>
    html("a", { href: `#game=${addressOf(game)}`, onclick: () => setTimeout(followAddress) }, label(game)));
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

// Groups lead, and so does the game's own measure.
function chartsOf({ results, pairs, groups = [], money, options }) {
  const bars = (entries, key) => entries.filter((entry) => entry[key] != null)
    .map((entry) => ({ name: entry.name ?? entry.label ?? entry.agent, value: entry[key], interval: entry[`${key}_ci95`] }));
  const measure = (name, key, format, difference, differenceName, differenceFormat) => [
    [`${name}: each group, over seeds and deals`, bars(groups, key), format, key !== "win_rate"],
    [name, bars(results, key), format, key !== "win_rate"],
    [`Paired difference in ${differenceName}`, bars(pairs, difference), differenceFormat, true],
  ];
  const wins = measure("Games won", "win_rate", percent, "difference", "win rate, in points", points);
  const name = money ? "Money a game" : `Mean ${options.reward} return a game`;
  const returns = options.reward ? measure(name, "mean_return", signed, "return_difference", name.toLowerCase(), signed) : [];
  return [
    ...(money ? [...returns, ...wins] : [...wins, ...returns]),
    ["Share of the winnable deals won", bars(results, "share_of_winnable"), percent],
    ["Mean cards on the foundations", bars(results, "mean_foundation"), cardCount],
    ["Mean face-down cards left", bars(results, "mean_face_down"), cardCount],
  ].filter(([, shown]) => shown.length).map((chart) => intervalChart(...chart));
}

function groupsPart({ groups, money }) {
  const figure = (group, key, format) => (group[key] == null ? "?" : `${format(group[key])} (${group[`${key}_ci95`].map(format).join(" to ")})`);
  const measures = [...(money ? [["money a game", "mean_return", signed]] : []), ["won", "win_rate", percent]];
  return tableOf(["group", ...measures.map(([name]) => name), "its runs"],
    groups.map((group) => [group.label, ...measures.map(([, key, format]) => figure(group, key, format)), group.agents.join(", ")]),
    [measures.length + 1]);
}

function showReport() {
  const { results, money } = report, analysed = results.filter((result) => result.analysis);
  const ends = ["dead end", "stalled", "gave up", "error"], inMoney = (cell) => (money ? [cell] : []);
  byId("report").hidden = false;
  byId("report").append(
    html("h1", {}, report.title),
    html("div", { class: "quiet" }, `${counted(report.games, "game")} each; ${report.dealt}. Whiskers are 95% intervals.`),
    html("p", { id: "verdict" }, report.verdict),
    ...results.flatMap(({ agent, warnings }) => warnings.map((words) => html("p", { class: "fault" }, `${agent}: ${words}`))),
    ...(report.groups ? [groupsPart(report)] : []),
    tableOf(["agent", ...inMoney("money a game"), "won", ...ends, "ms per game", "uses", "sample wins", "sample losses"],
      results.map((result, row) => [result.agent, ...inMoney(result.mean_return == null ? "?" : signed(result.mean_return)),
        result.won, ...ends.map((end) => result.endings?.[end] ?? "?"),
        result.seconds_per_game == null ? "-" : (1000 * result.seconds_per_game).toFixed(2), result.uses.join(", ") || "-",
        sampleLinks(row, true), sampleLinks(row, false)]), [7, 8, 9].map((column) => column + money)),
    html("ul", { id: "remarks" }, ...report.remarks.map((words) => html("li", {}, words))),
    html("div", { class: "charts" }, ...chartsOf(report)),
    ...(analysed.length ? lossesPart(analysed) : []));
}

showReport();
