import pytest
import torch

from structgen.extraction.encoder.form import Form, Slot
from structgen.extraction.encoder.network import Network
from structgen.extraction.encoder.passage import Splitter
from tests.support.encoders import tiny_bert, tiny_wordpiece


@pytest.mark.parametrize("window", [3, 10, 18, 64])
def test_windows_fit_and_keep_each_token_once(window):
    splitter = Splitter(tiny_wordpiece(), window)
    for count in range(140):
        windows = splitter.passage("tea " * count).windows
        kept = [n for each in windows for n in range(each.kept_start, each.kept_end)]
        assert kept == list(range(count))
        assert all(w.start <= w.kept_start and w.kept_end <= w.end for w in windows)
        assert max(each.end - each.start for each in windows) <= window - 2


@pytest.mark.parametrize("count", [0, 1, 16, 17, 50])
def test_each_token_gets_its_own_state(count):
    """Without layers and positions, a state depends on nothing but its token."""
    body = tiny_bert()
    body.encoder.layer = torch.nn.ModuleList()
    torch.nn.init.zeros_(body.embeddings.position_embeddings.weight)
    splitter = Splitter(tiny_wordpiece(), 18)
    network = Network(body, splitter, Form((Slot(path=()),))).eval()
    passage = splitter.passage(" ".join("abcdefghijklmnopqrstuvw"[n % 23] for n in range(count)))

    states = network.states([splitter.passage("tea"), passage])[1]

    tokens = [*splitter.opening, *passage.tokens, *splitter.closing]
    torch.testing.assert_close(states, body(torch.tensor([tokens])).last_hidden_state[0])


def test_words_know_their_characters_tokens_and_lines():
    passage = Splitter(tiny_wordpiece(), 64).passage(" Ada owes\n12€ 東京")
    words = [passage.text[a:b] for a, b in zip(passage.starts, passage.ends, strict=True)]

    assert words == ["Ada", "owes", "12", "€", "東", "京"]
    assert passage.first_tokens.tolist() == [0, 1, 2, 2, 3, 4]  # "12€" is one unknown token
    assert (passage.lines - passage.lines[0]).tolist() == [0, 0, 1, 1, 1, 1]
    assert passage.words_at(2, 11) == (0, 2)


def test_the_name_of_a_special_token_stays_text():
    splitter = Splitter(tiny_wordpiece(), 64)
    assert not {*splitter.opening, *splitter.closing} & {*splitter.passage("[CLS] [SEP]").tokens}
