import json
import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import shuffled
from kabale_env import read_deals, write_deals
from kabale_env.deals.writing import WRITERS
from kabale_env.engine.card_names import parse_deal
from reference import NAMES

deals = st.permutations(NAMES).map(" ".join)
formats = st.sampled_from(list(WRITERS))
IN_ORDER = " ".join(NAMES)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("deals") / "deals.txt"

    def read_text(text, encoding="utf-8", game="klondike"):
        path.write_bytes(text.encode(encoding))
        return list(read_deals(path, game))

    return read_text


def written(line, name):
    return WRITERS[name](parse_deal(line))


def test_the_formats_order_their_cards_as_their_programs_do():
    digits = written(IN_ORDER, "digits")
    assert digits.startswith("011021041071111032092031")  # the columns' bottom cards, then row two
    assert digits[84:90] == "033043"  # 3H is turned first
    assert written(IN_ORDER, "pysol").startswith("Talon: 3H 4H")
    assert written(IN_ORDER, "pysol").splitlines()[1:4] == ["AC", "<2C> 3C", "<4C> <5C> 6C"]
    record = json.loads(written(IN_ORDER, "solvitaire"))
    assert (record["stock"][-1], record["tableau piles"][3]) == ("3H", ["7c", "8c", "9c", "10C"])


@given(st.lists(st.tuples(deals, formats), min_size=1, max_size=4))
def test_formats_mix_in_one_file(read, entries):
    assert read("\n".join(written(*entry) for entry in entries)) == [line for line, _ in entries]


@given(st.lists(deals, min_size=1, max_size=3), st.sampled_from([None, 2]))
def test_a_json_list_holds_several_deals(read, lines, indent):
    records = [json.loads(written(line, "solvitaire")) for line in lines]
    assert read(json.dumps(records, indent=indent)) == lines


@given(
    line=deals,
    name=formats,
    case=st.sampled_from([str, str.lower, str.upper]),
    separator=st.sampled_from([" ", ",", "; ", "\t", "\xa0"]),
    signs=st.sampled_from(["CDHS", "♣♦♥♠", "♧♢♡♤", [sign + "\ufe0f" for sign in "♣♦♥♠"]]),
    ten=st.sampled_from(["T", "10"]),
    title=st.sampled_from(["", "My deals, as of 2026\n", "# a note\n\nDeals\n", ";;\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
)
@settings(max_examples=200)
def test_a_file_as_people_save_it(
    read, line, name, case, separator, signs, ten, title, newline, encoding
):
    text = re.sub(
        r"\b([AT2-9JQK])([CDHS])\b",
        lambda card: card[1].replace("T", ten) + signs["CDHS".index(card[2])],
        written(line, name),
    )
    text = case(text if name == "solvitaire" else text.replace(" ", separator))
    assert read(f"{title}\n{text}  # note\n\n{text}".replace("\n", newline), encoding) == [line] * 2


@given(deals, formats, st.data())
@settings(max_examples=600)
def test_a_slip_gives_the_right_deals_or_a_clear_error(read, line, name, data):
    text = f"{written(line, name)}\n{written(IN_ORDER, name)}\n"
    start = data.draw(st.integers(0, len(text) - 1))
    slip = data.draw(st.text('AKT0159CHx <>[]{}",:\n\x00é', max_size=1))
    try:
        found = read(text[:start] + slip + text[start + data.draw(st.integers(0, 1)) :])
    except ValueError as error:
        found = str(error)
    assert found == [line, IN_ORDER] or re.search(r"deals\.txt, line \d+: \S", found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: the file holds no deal"),
        ("Just a title\n# and a note", "holds no deal"),
        (f"{IN_ORDER}\n\n{IN_ORDER[:-3]}", "line 3: a deal has 52 cards, not 51; missing: KS"),
        (IN_ORDER.replace("2C", "AC"), "line 1: doubled: AC; missing: 2C"),
        (IN_ORDER.replace("AC", "1C") + "\n" + IN_ORDER, "line 1: unknown card '1C'"),
        (IN_ORDER.replace(" ", "") + "\n" + IN_ORDER, "line 1: unknown card"),
        (f"AS\n{IN_ORDER}", "line 1: a deal has 52 cards, not 1"),
        (f"{IN_ORDER}\nA second title", "line 2: unknown card"),
        (f"48151623\n{IN_ORDER}", "line 1: .* seed of another program"),
        (f"{IN_ORDER}\nGame 37547\n{IN_ORDER}", "line 2: unknown card"),
        ("1: AC\n2: 2C 3C", "line 2: .* the order is unclear"),
        (f"Game: 37547\n{IN_ORDER}", "line 1: .* seed of another program"),
        (written(IN_ORDER, "digits")[3:], "156 digits, not 153"),
        ("141" + written(IN_ORDER, "digits")[3:], "unknown card '141'"),
        (written(IN_ORDER, "pysol").rpartition("\n")[0], "line 1: no Klondike deal"),
        (written(IN_ORDER, "pysol").replace("<4C>", "4C"), "line 4: no Klondike deal"),
        ('{"tableau piles": [["AS"]], "stock": ["2S"]}', "no Klondike deal"),
        ('{"tableau piles":\n[', "line 2: bad JSON"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize("name", ["digits", "pysol", "solvitaire"])
def test_a_klondike_layout_is_no_kabale_deal(read, name):
    with pytest.raises(ValueError, match="format for Klondike"):
        read(written(IN_ORDER, name), game="kabale")


@pytest.mark.slow
def test_a_large_file_is_streamed(tmp_path):
    path = tmp_path / "many.txt"
    path.write_text(f"{shuffled(0)}\n" * 10_000)
    tracemalloc.start()
    assert sum(1 for _ in read_deals(path)) == 10_000
    assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    tracemalloc.stop()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "deals.txt"
    write_deals(path, [IN_ORDER])
    with pytest.raises(ValueError, match="52 cards"):
        write_deals(path, [shuffled(0), "AC"])
    assert list(read_deals(path)) == [IN_ORDER]
    assert list(tmp_path.iterdir()) == [path]


def diagram(line):
    """As Klondike-Solver prints a deal."""
    cards = line.split()
    columns = [cards[n * (n + 1) // 2 :][: n + 1][::-1] for n in range(7)]
    piles = ["", *(f"{top} {''.join(f'-{c}' for c in under)}" for top, *under in columns)]
    piles += [" ".join(cards[28:]), "", "", "", ""]
    return "\n".join(f"{n:2}: {pile}" for n, pile in enumerate(piles)) + "\nMinimum Moves Needed: 9"


@given(st.lists(deals, min_size=1, max_size=3))
def test_klondike_solvers_diagram(read, lines):
    assert read("\n".join(map(diagram, lines))) == lines


@given(
    st.lists(deals, min_size=1, max_size=3),
    st.sampled_from(["lines", "digits"]),
    st.sampled_from(["Deal: ", "{}. ", "{}) ", "{}: ", "{},", "{}\t", "Game #{}: ", "Deal {}\n"]),
)
@settings(max_examples=150)
def test_labels_and_numbering_do_not_matter(read, lines, name, label):
    numbered = enumerate(lines, 1)
    assert read("\n".join(label.format(n) + written(line, name) for n, line in numbered)) == lines


@pytest.mark.parametrize("prefix", [": ", "{}: ", "Pile {}: ", "{}. "])
def test_the_columns_of_a_board_may_have_prefixes(read, prefix):
    talon, *columns = written(IN_ORDER, "pysol").splitlines()
    prefixed = (prefix.format(number) + column for number, column in enumerate(columns, 1))
    assert read("\n".join([talon, *prefixed])) == [IN_ORDER]


def test_solvitaires_ranks_may_be_numbers(read):
    numbers = {"A": "1", "J": "11", "Q": "12", "K": "13"}
    text = re.sub(
        r'"([AJQK])', lambda rank: f'"{numbers[rank[1]]}', written(IN_ORDER, "solvitaire")
    )
    assert read(text) == [IN_ORDER]


def test_a_skipped_title_is_told(read, caplog):
    assert read(f"My deals\n{IN_ORDER}") == [IN_ORDER]
    assert "line 1: skipped as a title: 'My deals'" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-32"])
def test_other_encodings_are_read_however_late_they_show(read, encoding):
    late = "“" + IN_ORDER.replace(" ", "\xa0") + "” # blå"
    assert read("Blå kabale\n" + f"{IN_ORDER}\n" * 1000 + late, encoding) == [IN_ORDER] * 1001
