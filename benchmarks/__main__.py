"""Prints the results as Markdown, and the details on standard error.

The exit status is 1 if shrinkpath misses an accuracy, a floor or a limit.
"""

import argparse
import statistics
import sys
from contextlib import ExitStack

import benchmarks
from benchmarks import Unavailable, accuracy, everyday, limits, workloads
from benchmarks.peers import PEERS
from benchmarks.process import Crashed, Process
from benchmarks.race import Race, duration, log

GROUPS = everyday.GROUPS | workloads.GROUPS | limits.GROUPS


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=benchmarks.__doc__,
        epilog="\n".join(f"{group}: {' '.join(names)}" for group, names in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", help="rows or groups, listed below (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="seed of the simulated data and the folds")
    parser.add_argument("--scale", type=float, default=1.0, help="factor on both simulated rows and columns")
    parser.add_argument("--retune", action="store_true", help="search the peers' options again")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--ours-only", action="store_true", help="compare with the peers' recorded times")
    only.add_argument("--tune-only", action="store_true", help="tune the peers and time nothing")
    arguments = parser.parse_args()
    names = [name for given in arguments.names or GROUPS for name in GROUPS.get(given, [given])]
    if unknown := [name for name in names if name not in everyday.TABLES | workloads.ROWS | limits.LIMITS]:
        parser.error(f"no row or group is named {', '.join(unknown)}; --help lists them")
    if arguments.scale <= 0 or arguments.seed < 0:
        parser.error("--scale must be positive, and --seed at least 0")
    if arguments.retune and arguments.ours_only:
        parser.error("--retune runs the peers, which --ours-only rules out")
    arguments.names = list(dict.fromkeys(names))
    return arguments


def verdict(ratio, floor, goal):
    return "MISSED" if ratio < floor else "goal" if goal and ratio >= goal else "floor"


def print_table(header, names, measure):
    """Prints a line for each name as it is measured. Returns whether nothing was missed."""
    if names:
        print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    passed = True
    for name in names:
        try:
            *cells, met = measure(name)
        except Unavailable as reason:
            cells, met = [], f"skipped: {reason}"
        except (Crashed, TimeoutError) as reason:
            log(reason)
            cells, met = [], "FAILED: no answer"
        cells += [""] * (len(header) - len(cells) - 2)
        print(f"| {' | '.join([name, *cells, met])} |", flush=True)
        passed &= not met.startswith(("FAILED", "MISSED"))
    return passed


def tune(names, arguments):
    with ExitStack() as stack:
        processes = {name: stack.enter_context(Process(peer)) for name, peer in PEERS.items()}
        for name in names:
            try:
                race = Race(workloads.ROWS[name], arguments.seed, arguments.scale)
            except Unavailable as reason:
                log(f"Not tuning {name}: {reason}")
                continue
            if arguments.retune or not race.entries:
                log(f"Tuning the peers on {name}")
                race.forget()
                race.tune(processes)


def compare(names, arguments):
    ratios = {}

    def measure(name):
        row = workloads.ROWS[name]
        race = Race(row, arguments.seed, arguments.scale)
        seconds, error = race.time_ours()
        peer = race.fastest() if arguments.ours_only else race.time_peers()
        cells = ["{:,} x {:,}".format(*race.problem.X.shape), "", duration(seconds), f"{error:.0e}", ""]
        met = "unchecked: no peer has run"
        if peer:
            ratio = peer.seconds / seconds
            cells[1] = f"{peer.peer} {'' if peer.timed else 'about '}{duration(peer.seconds)}"
            cells[4] = f"{ratio:.2f}x"
            met = verdict(ratio, row.floor, row.goal)
            ratios[name] = ratio
        if not error <= accuracy.TOLERANCE:
            met = "FAILED: not accurate"
            ratios.pop(name, None)
        return *cells, f"{row.floor}x", f"{row.goal}x" if row.goal else "", met

    peer = "fastest peer (recorded earlier)" if arguments.ours_only else "fastest peer"
    header = ["row", "n x p", peer, "shrinkpath", "error", "ratio", "floor", "goal", "met"]
    passed = print_table(header, names, measure)
    if ratios.keys() >= workloads.PATHS.keys():
        mean = statistics.geometric_mean(ratios[name] for name in workloads.PATHS)
        print(f"\nGeometric mean of the path rows: {mean:.1f}x")
    return passed


def race_everyday(names, arguments):
    ratios = {}

    def measure(name):
        cells, ratio = everyday.race(name, arguments.seed)
        ratios[name] = ratio
        return *cells, f"{ratio:.1f}x", verdict(ratio, everyday.FLOOR, everyday.GOAL)

    header = ["table", "n x p", "family", "fastest peer", "shrinkpath", "ratio", "met"]
    passed = print_table(header, names, measure)
    for group, tables in everyday.GROUPS.items():
        if ratios.keys() >= tables.keys():
            mean = statistics.geometric_mean(ratios[name] for name in tables)
            met = verdict(mean, everyday.MEAN_FLOOR, everyday.MEAN_GOAL)
            print(f"\nGeometric mean of {group}: {mean:.1f}x ({met})")
            passed &= met != "MISSED"
    return passed


def check_limits(names, arguments):
    def measure(name):
        probe, limit, unit = limits.LIMITS[name]
        value = probe(arguments.seed, arguments.scale)
        return f"{value:.2f} {unit}", f"{limit} {unit}", "yes" if value <= limit else "MISSED"

    return print_table(["row", "measured", "limit", "met"], names, measure)


def main():
    arguments = parse_arguments()
    rows = [name for name in arguments.names if name in workloads.ROWS]
    if not arguments.ours_only:
        tune(rows, arguments)
    if arguments.tune_only:
        return 0
    fast = race_everyday([name for name in arguments.names if name in everyday.TABLES], arguments)
    fast &= compare(rows, arguments)
    lean = check_limits([name for name in arguments.names if name in limits.LIMITS], arguments)
    return 0 if fast and lean else 1


if __name__ == "__main__":
    sys.exit(main())
