"""Estimators of a user's own, which the tests of caching and resuming watch and break."""

import os
import signal
from pathlib import Path

from sklearn.linear_model import Ridge


class Watched(Ridge):
    """Counts its fits in ./fits, and sends $SIGNAL to the job at fit number $SIGNAL_AT."""

    def fit(self, X, y):
        with Path("fits").open("a") as counter:
            counter.write(".")
        if Path("fits").stat().st_size == int(os.environ.get("SIGNAL_AT", 0)):
            signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
            os.kill(os.getpid(), signal.Signals[os.environ["SIGNAL"]])
        if self.alpha == 13:
            raise RuntimeError("unlucky")
        if self.alpha == 14:
            raise SystemExit("gave up")
        return super().fit(X, y)
