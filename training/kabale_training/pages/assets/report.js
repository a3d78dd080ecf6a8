// The benchmark's figures, each with its 95% interval.
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
const cardCount = (mean) => mean.toFixed(1);

function intervalChart(title, rows, format) {
  const ends = rows.flatMap((row) => row.interval);
  const low = Math.min(0, ...ends), high = Math.max(0, ...ends);
  const at = (value) => 1 + (98 * (value - low)) / (high - low || 1);
  const line = (from, to, y1, y2) =>
    svg("line", { x1: `${at(from)}%`, x2: `${at(to)}%`, y1, y2, stroke: INK, "stroke-width": 1.5 });
  return html("div", {}, html("h3", {}, title), ...rows.map(({ name, value, interval: [from, to] }) =>
    html("div", { class: "interval" }, html("span", { title: name }, name),
      svg("svg", { role: "img", "aria-label": `${name}: ${format(value)}` },
        svg("rect", { x: `${at(Math.min(0, value))}%`, width: `${Math.abs(at(value) - at(0))}%`, y: 3, height: 16, fill: "#7dbd9b" }),
        line(from, to, 11, 11), line(from, from, 6, 16), line(to, to, 6, 16)),
      html("span", {}, `${format(value)} `, html("span", { class: "quiet" }, `${format(from)} to ${format(to)}`)))));
}

function showReport(report, games) {
  const { results, differences, ceiling } = report;
  const rowsOf = (key) => results.filter((result) => result[key] != null)
    .map((result) => ({ name: result.agent, value: result[key], interval: result[`${key}_ci95`] }));
  const links = (task, won) => games.flatMap((game, place) =>
    game.task === task && (game.end === "won") === won ? [html("a", { href: `#game=${place}` }, `#${game.index}`)] : []);
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, ...[cell].flat())));
  const charts = [
    ["Games won", rowsOf("win_rate"), percent],
    ["Share of the winnable deals won", rowsOf("share_of_winnable"), percent],
    ["Mean cards on the foundations", rowsOf("mean_foundation"), cardCount],
    ["Mean face-down cards left", rowsOf("mean_face_down"), cardCount],
    ["Paired difference in win rate, in points", differences.map((pair) =>
      ({ name: `${pair.agent} − ${pair.baseline}`, value: pair.difference, interval: pair.difference_ci95 })), points],
  ];
  const source = "seed" in report ? `seed ${report.seed}` : report.deals;
  const solved = ceiling ? ` With every card known, ${ceiling.winnable} are winnable and ${ceiling.unknown} undecided.` : "";
  byId("report").hidden = false;
  byId("report").append(
    html("h1", {}, report.title),
    html("div", { class: "quiet" }, `${report.games} deals from ${source}. Whiskers are 95% intervals.${solved}`),
    html("table", {},
      row("th", ["agent", "games played", "games won", "ms per game", "errors", "sample wins", "sample losses"]),
      ...results.map((result, task) => row("td", [result.agent, result.games, result.won,
        (1000 * result.seconds_per_game).toFixed(2), result.errors, links(task, true), links(task, false)]))),
    html("div", { class: "charts" }, ...charts.filter(([, rows]) => rows.length).map((chart) => intervalChart(...chart))));
}
