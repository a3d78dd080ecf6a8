"""A language model as a player, against a mock server on loopback."""

import email.utils
import hashlib
import json
import os
import re
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from helpers import GAMES, IS_WINDOWS, count_lines, read_results, shuffled, start, wait_for
from kabale_agents.llm import PROMPT_VERSION, LanguageModel, LlmSettings, ServerError
from kabale_env import Position, action_name, read_episodes, to_text
from kabale_env.support.failures import StopRunError

KEY = "sk-secret-123456"
HANG_UP = None, None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request | {"key": self.headers["Authorization"]})
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        moves = re.search(r"Legal moves: (.*)", request["messages"][0]["content"])[1].split(", ")
        answer = server.script.pop(0) if server.script else server.answer
        status, body, *headers = answer(moves, request) if callable(answer) else answer
        with server.lock:
            server.open -= 1
        if status is None:
            return
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        spaces, server.spaces = server.spaces, 0
        self.send_response(status)
        for header in [("Content-Type", "application/json"), *headers]:
            self.send_header(*header)
        self.send_header("Content-Length", str(len(content) + spaces))
        self.end_headers()
        for _ in range(spaces):
            self.wfile.write(b" ")
            time.sleep(0.05)
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def says(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def fails(status, message, code=None, *headers):
    return status, {"error": {"message": message, "code": code}}, *headers


def first_move(moves, request):
    return says(f"I could play {moves[-1]}, but <b>no</b>.\nMove: {moves[0]}")


@pytest.fixture
def server(monkeypatch):
    """It gives the answers of `script` in turn, and from then on `answer`."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.lock = [], threading.Lock()
        server.script, server.answer = [], first_move
        server.open = server.most_open = server.spaces = 0
        server.handle_error = lambda *_: None  # a client that was interrupted
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.line = (
            "benchmark kabale --json r.json --episodes e.jsonl "
            f"--agent llm@model=mock,url={server.url}"
        )
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses, which move its clock and take no time."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: 1 + sum(taken), time=time.time)
    monkeypatch.setattr("kabale_agents.llm.server.time", clock)
    return taken


def model(server, game="klondike", options=(), **settings):
    settings = LlmSettings.checked({"model": "mock", "url": server.url, **settings})
    return LanguageModel(game, dict(options), settings)


def decide(agent):
    """The name of its move in a position where 6C→7H is the first of several."""
    position = Position("klondike", shuffled(0), stock="direct", prune=True)
    action = agent.act(position.observation, position.mask)
    return None if action is None else action_name("klondike", action)


FIRST = "6C→7H"


def test_each_unusable_reply_is_told_why_and_counted_by_cause(server):
    faults = {
        "cut off": (says(f"Move: {FIRST}", "length"), "cut off"),
        "missing": (says(f"<think>Move: {FIRST}</think>{'La ' * 9000}"), "no final answer"),
        "unreadable": (says("Move: the six"), "not written as a move"),
        "ambiguous": (says(f"Move: {FIRST} or not"), "one move"),
        "illegal": (says("Move: KS→foundation"), "not legal"),
    }
    server.script = [answer for answer, _ in faults.values()]
    agent = model(server, retries=5)
    assert decide(agent) == FIRST
    _, *messages = (message["content"] for message in server.requests[-1]["messages"])
    for (_, why), quote, told in zip(faults.values(), messages[::2], messages[1::2], strict=True):
        assert why in told
        assert FIRST in told
        assert len(quote) <= 2000
    counts = {f"{fault.replace(' ', '_')}_replies": 1 for fault in faults}
    spent = {"requests": 6, "prompt_tokens": 600, "completion_tokens": 42}
    assert dict(agent.usage) == {**spent, "unusable_replies": 5, **counts}
    note = agent.explain()
    assert [reply.get("fault") for reply in note["replies"]] == [*faults, None]
    assert note["replies"][2] == {"text": "Move: the six", "fault": "unreadable"}
    assert note["replies"][-1] == {"move": FIRST}
    assert note.keys() == {"text", "replies"}
    assert note["text"].endswith(f"Move: {FIRST}")


def test_reasoning_is_shown_and_never_played(server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Move: KS→empty"}]}
    text = [{"type": "text", "text": part} for part in ("Move: ", FIRST)]
    server.script = [says(None, reasoning_content=f"Move: {FIRST}"), says([thought, *text])]
    agent = model(server, retries=0)
    assert decide(agent) is None
    assert agent.explain() == {
        "text": f"<think>Move: {FIRST}</think>\n",
        "replies": [{"fault": "missing"}],
        "reason": "unusable replies",
    }
    assert decide(agent) == FIRST
    assert agent.explain()["text"] == f"<think>Move: KS→empty</think>\nMove: {FIRST}"


@pytest.mark.parametrize(
    "thinking",
    [
        "Move: KS→empty</think>",
        "<|channel>thought\nMove: KS→empty<channel|>",
        "<|channel>thought\n<channel|>",
        "<unused94>thought\nMove: KS→empty<unused95>",
    ],
    ids=["no opening tag", "Gemma 4", "Gemma 4 with reasoning off", "MedGemma"],
)
def test_thinking_within_the_text_is_neither_played_nor_sent_back(server, thinking):
    thought_only = thinking.replace("KS→empty", FIRST) + "Hm."
    server.script = [says(thought_only), says(f"{thinking}{FIRST}")]
    agent = model(server, retries=1)
    assert decide(agent) == FIRST
    assert agent.usage["missing_replies"] == 1
    assert server.requests[1]["messages"][1] == {"role": "assistant", "content": "Hm."}


def test_a_reply_that_is_cut_off_while_thinking_has_no_content(server):
    server.script = [says(None, "length", reasoning_content=f"Move: {FIRST}")]
    agent = model(server, retries=0)
    assert decide(agent) is None
    assert agent.explain()["replies"] == [{"fault": "cut off"}]


@pytest.mark.parametrize(("total", "counted"), [(None, 7), (107, 7), (607, 507)])
def test_thinking_that_only_the_total_shows_is_counted(server, total, counted):
    status, body = says(FIRST)
    body["usage"]["total_tokens"] = total
    server.script, agent = [(status, body)], model(server)
    assert decide(agent) == FIRST
    assert (agent.usage["prompt_tokens"], agent.usage["completion_tokens"]) == (100, counted)


def test_by_default_nothing_is_sent_that_a_reasoning_model_refuses(server):
    decide(model(server))
    assert server.requests[0].keys() == {"model", "messages", "stream", "key"}


def test_settings_reach_the_server_and_those_of_the_score_are_listed(server):
    passed_on = {"max_completion_tokens": 900, "reasoning_effort": "low"}
    agent = model(server, **passed_on, extra={"top_k": 5}, wait=3, timeout=9, requests=2)
    server.script = [(200, {"choices": [{"message": {"content": FIRST}}]})]  # with no usage
    assert decide(agent) == FIRST
    [request] = server.requests
    del request["messages"]
    assert request == {
        "model": "mock",
        **passed_on,
        "top_k": 5,
        "stream": False,
        "key": f"Bearer {KEY}",
    }
    assert agent.settings == {
        **passed_on,
        **{"model": "mock", "retries": 2, "temperature": None, "max_tokens": None},
        **{"extra": {"top_k": 5}, "prompt_version": PROMPT_VERSION},
    }


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("{top_p:1}", "must be a JSON object"),
        ({"temperature": 1}, "give temperature as"),
        ({"stream": True}, "cannot set stream"),
        ({"api_key": KEY}, "name a key with key_variable$"),
    ],
)
def test_extra_only_adds_keys(server, extra, cause):
    with pytest.raises(ValueError, match=cause):
        model(server, extra=extra)


def test_the_prompts_are_those_of_their_version(server):
    server.script = [says("", "length"), says(""), says("Move: x"), says(f"Move: {FIRST} or")]
    server.answer = says("Move: KS→foundation")
    for game in ("klondike", "kabale"):
        for options in ({"stock": "direct"}, {"passes": 3}):
            position = Position(game, shuffled(0), **options)
            model(server, game, options, retries=5).act(position.observation, ~position.mask[::-1])
    sent = json.dumps([request["messages"] for request in server.requests]).encode()
    assert (PROMPT_VERSION, hashlib.sha256(sent).hexdigest()[:8]) == (4, "07bdce10")


PASSING = [
    fails(429, "slow down", "rate_limit_exceeded"),
    fails(500, "oops"),
    (502, "<html>Bad Gateway</html>"),
    fails(200, "the provider is overloaded", 502),
    (200, {"choices": []}),
    (200, {"choices": [{"finish_reason": "error", "message": {"content": "Move: KS→empty"}}]}),
    says("Move: KS→empty", "insufficient_system_resource"),
    (200, '{"choices": [{"mess'),
    fails(500, "Context size has been exceeded."),
    HANG_UP,
]


@pytest.mark.parametrize("failure", PASSING)
def test_a_passing_failure_is_retried_for_as_long_as_wait_says(server, pauses, failure):
    server.script, agent = [failure] * 4, model(server, wait=60)
    assert decide(agent) == FIRST
    assert (agent.usage["requests"], agent.usage["unusable_replies"]) == (5, 0)
    server.answer = failure
    pauses.clear()
    with pytest.raises(StopRunError, match=r"^http.*wait=60 s\)$"):
        decide(agent)
    assert sum(pauses) == pytest.approx(60)
    assert len(pauses) < 15


def test_a_request_that_times_out_is_retried(server, pauses):
    release = threading.Event()
    server.script = [lambda *_: release.wait(10) and HANG_UP]
    assert decide(model(server, timeout=0.5)) == FIRST
    release.set()
    assert pauses


def test_keep_alive_spaces_do_not_outlast_the_timeout(server):
    server.spaces = 2000
    with pytest.raises(StopRunError, match=r"no reply within timeout=0\.5 s"):
        decide(model(server, timeout=0.5, wait=0))


def test_a_full_shared_cache_gets_the_hint_to_lower_the_requests(server, pauses):
    server.script, server.answer = [says("Hello")], fails(500, "Context size has been exceeded.")
    with pytest.raises(StopRunError, match="lower requests"):
        decide(model(server))


def test_a_token_limit_that_the_server_ignores_is_told(kabale, server):
    assert "ignored the limit" in kabale(f"{server.line},max_completion_tokens=5 --games 1").out
    assert "ignored the limit" not in kabale(f"{server.line},max_tokens=7 --games 1").out


@pytest.mark.parametrize("task", ["KlondikeDraw3", "VegasDraw3"])
@pytest.mark.slow
def test_a_chat_dataset_has_the_prompts_that_are_sent(kabale, folder, server, task):
    (folder / "first.py").write_text("def first(observation, mask):\n    return mask.argmax()\n")
    (folder / "d.txt").write_text(shuffled(1))
    kabale(f"benchmark {task} --deals d.txt --agent llm@model=mock,url={server.url}")
    kabale(f"dataset {task} --deals d.txt --agent first:first@direct=true --chat c.jsonl")
    lines = (folder / "c.jsonl").read_text("utf-8").splitlines()
    assert [json.loads(line)["messages"][:1] for line in lines] == [
        request["messages"] for request in server.requests
    ]


def test_advice_tells_of_replies_that_were_cut_off(kabale, folder, server):
    server.answer = says("Well", "length")
    position = Position("klondike", shuffled(0), stock="direct")
    (folder / "p.txt").write_text(to_text("klondike", position.observation))
    shown = kabale(f"advise klondike p.txt --agent llm@model=mock,url={server.url}").out
    assert "gave no move: its replies were unusable (cut off)" in shown


def test_retry_after_is_honoured(server, pauses, caplog):
    date = email.utils.formatdate(time.time() + 70, usegmt=True)
    hints = [("Retry-After", "30"), ("retry-after-ms", "9000"), ("Retry-After", date)]
    server.script = [fails(429, "slow down", None, hint) for hint in hints]
    assert decide(model(server)) == FIRST
    assert pauses == [30, 9, pytest.approx(65, abs=5)]
    assert caplog.text.count("slow down") == 1
    server.script = [fails(503, "back tomorrow", None, ("Retry-After", "86400"))]
    with pytest.raises(StopRunError, match="asks for 86400 s"):
        decide(model(server))


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (fails(401, f"bad key\n{KEY}"), r"bad key\\n\[key\].*OPENAI_API_KEY holds"),
        (fails(402, "no credit"), "status 402"),
        (fails(404, "no such model"), "no such model"),
        (fails(400, "temperature is not supported"), "temperature"),
        (fails(400, "'max_tokens' is not supported. Use 'max_completion_tokens'"), "Use 'max_comp"),
        (fails(429, "no credit", "insufficient_quota"), "no credit"),
        (fails(200, "no credit", 402), "status 402"),
        (fails(200, "no such model", "model_not_found"), "no such model"),
        (fails(400, "The maximum context length is 512"), "context length"),
    ],
)
def test_a_lasting_failure_stops_the_run_at_once(server, pauses, failure, cause):
    server.answer = failure
    with pytest.raises(StopRunError, match=cause):
        decide(model(server))
    assert (len(server.requests), pauses) == (1, [])


@pytest.mark.parametrize("code", ["context_length_exceeded", "content_filter"])
@pytest.mark.slow
def test_a_refused_conversation_is_one_games_error(kabale, server, code):
    server.script = [says("Hello"), fails(400, "refused", code)]
    with pytest.raises(ServerError, match=code):
        decide(model(server))
    server.script = [says("Hello"), fails(400, "refused", code)]
    kabale(f"{server.line},requests=1 --games 2", status=1)
    assert read_results("r.json")[0]["errors"] == 1


def test_it_plays_direct_moves_side_by_side_and_counts_what_it_spends(kabale, folder, server):
    def slowly(moves, request):
        time.sleep(0.02)
        return first_move(moves, request)

    server.answer = slowly
    (folder / "first.py").write_text("def first(observation, mask):\n    return mask.argmax()\n")
    shown = kabale(f"{server.line},requests=3 --agent first:first@direct=true --games 8").out
    count, episodes = len(server.requests), list(read_episodes("e.jsonl"))
    assert [e.actions for e in episodes[:8]] == [e.actions for e in episodes[8:]]
    assert 1 < server.most_open <= 3
    assert 8 < count < 8 * 52
    spent = {"prompt_tokens": 100 * count, "completion_tokens": 7 * count, "unusable_replies": 0}
    assert read_results("r.json")[0]["usage"].items() >= {"requests": count, **spent}.items()
    assert f"{count} requests" in shown
    assert any("<b>no</b>" in note["text"] for note in episodes[0].notes if note)
    assert {(r["key"], r["model"]) for r in server.requests} == {(f"Bearer {KEY}", "mock")}


def test_an_unusable_reply_is_asked_again_and_then_loses_the_game(kabale, folder, server):
    server.answer = says(f"What a nice game, {KEY}!")
    shown = kabale(f"{server.line},retries=1 --games 2")
    [result] = read_results("r.json")
    assert [len(request["messages"]) for request in server.requests].count(3) == 2
    assert (result["usage"]["unusable_replies"], result["endings"]["gave up"]) == (4, 2)
    assert "nice game" in next(read_episodes("e.jsonl")).notes[-1]["text"]
    written = [path.read_text("utf-8") for path in folder.glob("*.json*")]
    assert not any(KEY in text for text in (shown.out, shown.err, *written))
    assert KEY not in kabale(f"{server.line},api_key={KEY}", status=2).err


def test_the_result_has_the_settings_and_the_causes(kabale, server):
    server.script = [says("Hello")]
    kabale(f'{server.line},temperature=0,extra={{"seed":1}} --games 1')
    [result] = read_results("r.json")
    assert result["settings"] == model(server, temperature=0, extra={"seed": 1}).settings
    assert (result["usage"]["missing_replies"], result["usage"]["illegal_replies"]) == (1, 0)


def test_a_wrong_key_stops_the_run_within_the_first_requests(kabale, folder, server):
    server.answer = fails(401, f"bad key {KEY}")
    shown = kabale(f"{server.line},requests=2 --games 50", status=1)
    [line] = shown.err.splitlines()
    assert "bad key [key]" in line
    assert len(server.requests) <= 4
    assert not (folder / "r.json").exists()


@pytest.mark.parametrize("outage", [fails(402, "no credit"), HANG_UP], ids=["credit", "gone"])
@pytest.mark.slow
def test_an_outage_loses_no_game(kabale, folder, server, outage):
    line = f"{server.line},requests=1,wait=0.2 --games 4"
    kabale(line)
    whole, cost = read_results("r.json"), len(server.requests)
    (folder / "r.json").unlink()

    server.script, server.answer = [first_move] * (cost - 1), outage
    assert len(kabale(line, status=1).err.splitlines()) == 1
    assert not (folder / "r.json").exists()

    server.requests, server.answer = [], first_move
    kabale(f"{line} --resume")
    assert read_results("r.json") == whole
    last_game = list(read_episodes("e.jsonl"))[-1]
    assert len(server.requests) == sum("replies" in note for note in last_game.notes if note)


@pytest.mark.slow
@pytest.mark.skipif(IS_WINDOWS, reason="Windows cannot send Ctrl-C to one process")
def test_resume_does_not_pay_twice_for_a_finished_game(kabale, folder, server):
    line, release = f"{server.line},requests=1 --games 4", threading.Event()
    kabale(line)
    whole, cost = read_results("r.json"), len(server.requests)

    def hanging_after_two_games(moves, request):
        if count_lines(folder / "r.json.partial") > 2:
            release.wait(60)
        return first_move(moves, request)

    server.answer = hanging_after_two_games
    process = start(line)
    wait_for(lambda: count_lines("r.json.partial") > 2, process)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    release.set()
    kabale(f"{line} --resume")
    assert read_results("r.json") == whole
    assert len(server.requests) - 2 * cost in (0, 1)  # the one that was under way


@pytest.mark.real_server
@pytest.mark.skipif("KABALE_LLM" not in os.environ, reason="set KABALE_LLM to model=NAME,url=URL")
@pytest.mark.parametrize("game", GAMES)
def test_a_real_server(kabale, game):
    agent = f"llm@{os.environ['KABALE_LLM']},requests=1,retries=1,temperature=0,max_tokens=24"
    kabale(f"benchmark {game} --games 1 --json r.json --episodes e.jsonl --agent {agent}")
    [result], [episode] = read_results("r.json"), read_episodes("e.jsonl")
    usage = result["usage"]
    notes = [note for note in episode.notes if note and "replies" in note]
    replies = [reply for note in notes for reply in note["replies"]]
    assert result["errors"] == 0
    assert all(note["text"] for note in notes)
    assert usage["requests"] == len(replies) > 0
    assert usage["unusable_replies"] == sum("fault" in reply for reply in replies)
    assert usage["prompt_tokens"] > 200 * len(replies)
    assert 0 < usage["completion_tokens"] <= 24 * len(replies)
