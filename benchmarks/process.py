"""A contestant's own process, which is stopped when it runs out of time."""

import json
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import ROOT

LOADING_SECONDS = 120
COMPILING_SECONDS = 120


class Crashed(Exception):
    """The contestant ended without an answer."""


class Process:
    def __init__(self, contestant):
        self.contestant = contestant
        self.child = None

    def __enter__(self):
        self.scratch = tempfile.TemporaryDirectory()
        self.out = Path(self.scratch.name)
        return self

    def __exit__(self, *_):
        self._stop()
        self.scratch.cleanup()

    def run(self, folder, task, options, runs, limit):
        """The seconds that each run took. Raises TimeoutError if they take over `limit` seconds in all."""
        if self.child is None:
            self._start()
            limit += COMPILING_SECONDS * self.contestant.compiles
        request = {
            "folder": str(folder),
            "task": task,
            "options": options,
            "runs": runs,
            "out": str(self.out),
        }
        self.child.stdin.write(json.dumps(request).encode() + b"\n")
        self._reply(LOADING_SECONDS)
        return json.loads(self._reply(limit))

    def answer(self, p):
        """The last run's lambdas (L,), intercepts (L, K) and coefficients (L, p, K)."""
        lambdas, intercepts, coefs = (
            np.fromfile(self.out / name) for name in ["lambdas", "intercepts", "coefs"]
        )
        shape = lambdas.size, intercepts.size // max(lambdas.size, 1)
        return lambdas, intercepts.reshape(shape), coefs.reshape(*shape, p).transpose(0, 2, 1)

    def _start(self):
        command, pipe = self.contestant.command(), subprocess.PIPE
        with (self.out / "log").open("w") as log:
            # In a group of its own, so that stopping it also stops the workers that it forks.
            self.child = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, cwd=ROOT, process_group=0
            )

    def _reply(self, limit):
        if not select.select([self.child.stdout], [], [], limit)[0]:
            self._stop()
            raise TimeoutError(f"stopped after {limit:.1f} s")
        if line := self.child.stdout.readline():
            return line
        self._stop()
        raise Crashed((self.out / "log").read_text().strip())

    def _stop(self):
        if self.child is not None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.communicate()
            self.child = None
