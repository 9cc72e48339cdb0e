import os
import signal

import pytest

from occaware.training.gated_module import GatedModule
from tests.support import TINY


@pytest.mark.parametrize(
    ("number", "code", "word"),
    [(signal.SIGTERM, 143, "stopped by SIGTERM"), (signal.SIGINT, 130, "interrupted")],
)
def test_a_stopped_run_says_so_and_fails(cli, tmp_path, monkeypatch, capfd, number, code, word):
    loss, handler = GatedModule.loss, signal.signal(signal.SIGINT, signal.default_int_handler)

    def signalled(self, *arguments):
        if self.current_epoch == 1:
            os.kill(os.getpid(), number)
        return loss(self, *arguments)

    monkeypatch.setattr(GatedModule, "loss", signalled)
    assert cli("train", *TINY, f"run_dir={tmp_path}") == code
    signal.signal(signal.SIGINT, handler)
    printed = capfd.readouterr()
    assert word in printed.err and "Training on the CPU" in printed.out and "epoch 1 of 2" in printed.out
    assert (tmp_path / "last.ckpt").exists() and not (tmp_path / "metrics.json").exists()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
