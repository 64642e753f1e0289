"""Tunes the peers on one row, then times everybody.

For each variant of a peer, the search walks in half decades to the loosest tolerance that passes. A variant
that is over 3 times slower than the fastest passing one is dropped. The best known objectives start from a
run at a far tighter tolerance (for ridge, from the closed form), and every later answer can lower them. Timed
answers are checked again, and a peer that no longer passes is tightened.

Cross-validation uses the tolerance found for the path. What is checked is the fit to all rows that comes with
it: the whole path, or the chosen lambda where a contestant returns only that, as under leave-one-out.

The outcome is kept beside the data, so that later runs only time the tuned peers.
"""

import json
import math
import statistics
import sys
from dataclasses import asdict, dataclass, replace

import numpy as np

from benchmarks import accuracy
from benchmarks.peers import OURS, PEERS, cv_variants
from benchmarks.process import Crashed, Process

DROP_FACTOR = 3
DRIFT_FACTOR = 1.5  # an entry timed this much slower than the fastest is not timed again
TOLERANCES = [float(f"{digit}e-{power}") for power in range(1, 17) for digit in (3, 1)]
LONGEST_RUN = 120  # seconds
TIMING_BUDGET = 1.5  # seconds of warm runs for each contestant
SLOW_RUN = 3  # seconds; warming up is lost in the noise of a run this long, so a peer's first run counts


@dataclass
class Entry:
    """A peer with options that pass."""

    peer: str
    options: dict
    seconds: float
    timed: bool = False  # False while `seconds` is the search's rough figure


def log(message):
    print(message, file=sys.stderr, flush=True)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


class Race:
    def __init__(self, row, seed, scale):
        self.row, self.seed, self.scale = row, seed, scale
        self.problem = row.make(seed, scale)
        self.folder = row.folder(seed, scale)
        self.record = self.folder / f"{row.task}.json"
        self.forget()
        if self.record.exists():
            saved = json.loads(self.record.read_text())
            self.best = np.array(saved["best"])
            self.entries = [Entry(**entry) for entry in saved["entries"]]

    def forget(self):
        self.best = np.full(len(self.problem.lambdas), np.inf)
        self.entries = []

    def save(self):
        entries = [asdict(entry) for entry in self.entries]
        self.record.write_text(json.dumps({"best": self.best.tolist(), "entries": entries}))

    def fastest(self):
        return min(self.entries, key=lambda entry: (not entry.timed, entry.seconds), default=None)

    def tune(self, processes):
        """Finds the entries. `processes` holds a Process for each peer, shared by all rows."""
        if self.row.task == "cv":
            self._tune_from_path(processes)
        else:
            peers = sorted(PEERS, key=lambda peer: peer != self.row.lead)
            variants = {peer: PEERS[peer].variants(self.problem, self.row.task) for peer in peers}
            self._find_best(processes[self.row.lead], variants[self.row.lead][0])
            for peer in peers:
                found = {}
                for options in variants[peer]:
                    # Variants of one peer tend to need the same tolerance.
                    entry = self._search(peer, processes[peer], options | found, loosen=True)
                    if entry and "tol" in options:
                        found = {"tol": entry.options["tol"]}
        self.save()

    def time_ours(self):
        """shrinkpath's seconds and its error."""
        with Process(OURS) as process:
            return self._measure(process, {}, TIMING_BUDGET, LONGEST_RUN)

    def time_peers(self):
        """Times the entries that might win, and returns the fastest of them."""
        lead = self.fastest()
        # The others stay on record for cross-validation, where they may do better.
        others = [
            entry
            for entry in self.entries
            if entry.seconds > (DRIFT_FACTOR if entry.timed else DROP_FACTOR) * lead.seconds
        ]
        contenders, self.entries = [entry for entry in self.entries if entry not in others], []
        for entry in sorted(contenders, key=lambda entry: entry.seconds):
            with Process(PEERS[entry.peer]) as process:
                self._search(entry.peer, process, entry.options, timed=True)
        winner = self.fastest()
        self.entries += others
        self.save()
        return winner

    def _find_best(self, process, options):
        if self.problem.l1_ratio == 0:
            self.best = accuracy.ridge_minima(self.problem)
        else:
            self._measure(process, options | {"tol": options["tol"] / 10_000}, 0, 10 * LONGEST_RUN)

    def _tune_from_path(self, processes):
        path = Race(replace(self.row, task="path"), self.seed, self.scale)
        if not path.entries:
            path.tune(processes)
        self.best = path.best
        leaders = {}
        for entry in sorted(path.entries, key=lambda entry: entry.seconds):
            leaders.setdefault(entry.peer, entry.options)
        for peer, options in leaders.items():
            for variant in cv_variants(peer, options):
                self._search(peer, processes[peer], variant)

    def _search(self, peer, process, options, loosen=False, timed=False):
        """Enters the peer at the first tolerance that passes, or with `loosen` at the loosest."""
        cutoff = DROP_FACTOR * self.fastest().seconds if self.entries else LONGEST_RUN
        entry, failed = None, []
        while options and options not in failed:
            try:
                seconds, error = self._measure(
                    process, options, TIMING_BUDGET if timed else 0.05, cutoff + 1.5
                )
            except (TimeoutError, Crashed) as reason:
                log(f"  {peer} {options}: {reason}")
                break
            if not timed:  # the table is being printed by then
                log(f"  {peer} {options}: {seconds:.4g} s, error {error:.1e}")
            if error <= accuracy.TOLERANCE:
                entry = Entry(peer, options, seconds, timed)
                options = loosen and seconds < max(2 * cutoff, 0.1) and _step(options, -1)
            elif entry or seconds > max(cutoff, 0.1):
                break
            else:
                failed.append(options)
                options = _step(options, 2 if 30 * accuracy.TOLERANCE < error < math.inf else 1)
        if entry:
            self.entries.append(entry)
        return entry

    def _measure(self, process, options, budget, limit):
        """The median seconds of the warm runs that fit in `budget`, and the error of their answer."""
        request = self.folder, self.row.task, options
        [seconds] = process.run(*request, 1, limit)
        needs_warming = process.contestant.compiles or (seconds < SLOW_RUN and budget >= TIMING_BUDGET)
        if needs_warming or seconds < budget:
            [seconds] = process.run(*request, 1, 2 * limit)
        if seconds < budget:
            runs = min(max(3, round(budget / seconds)), 500)
            seconds = statistics.median(process.run(*request, runs, runs * limit))
        answer = process.answer(self.problem.X.shape[1])
        if self.row.task == "path" and len(answer[0]) != len(self.problem.lambdas):
            return seconds, math.inf
        return seconds, accuracy.error(self.problem, answer, self.best)


def _step(options, steps):
    """The options with a tolerance that many steps tighter, if there is one."""
    if "tol" not in options:
        return None
    index = TOLERANCES.index(options["tol"]) + steps
    return options | {"tol": TOLERANCES[index]} if 0 <= index < len(TOLERANCES) else None
