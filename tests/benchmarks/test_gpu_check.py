from benchmarks import gpu_check
from structgen.engines.backends.torch.attention import layout

TINY = ["--size", "tiny", "--device", "cpu", "--documents", "4"]


def test_the_check_passes_on_the_cpu(capsys):
    assert gpu_check.main(TINY) == 0
    assert "transformers.generate" in capsys.readouterr().out


def test_the_check_fails_if_attention_misses_the_shared_prefix(monkeypatch, capsys):
    monkeypatch.setattr(layout, "_levels", lambda own, contexts: [])
    assert gpu_check.main(TINY) == 1
    assert "FAIL" in capsys.readouterr().out
