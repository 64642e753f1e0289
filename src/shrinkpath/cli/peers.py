"""Flags that users bring from other programs, and what they are called here."""

from typing import Any

from typer.core import TyperCommand

_OURS = {
    "--lam": ("--lambda", "--lambdas", "--alphas"),
    "--folds": ("--cv", "--nfolds", "--n-folds", "--kfold"),
    "--groups": ("--foldid", "--fold-column"),
    "--seed": ("--random-state",),
    "--jobs": ("--n-jobs", "--threads"),
    "--target": ("--y", "--label", "--response", "--outcome"),
    "--weights": ("--sample-weight",),
    "--scoring": ("--type-measure", "--metric"),
    "--max-features": ("--dfmax", "--pmax"),
    "--drop": ("--exclude", "--ignore"),
    "--separator": ("--sep", "--delimiter"),
    "--decimal": ("--dec",),
    "--missing-values": ("--na", "--na-values", "--na-strings", "--null-values"),
    "--out": ("--output", "-o"),
}
_ADVICE = {
    theirs: (ours, f"Here it is {ours}.") for ours, all_theirs in _OURS.items() for theirs in all_theirs
}
_ADVICE["--alpha"] = ("--l1-ratio", "scikit-learn's alpha is --lam here, and glmnet's is --l1-ratio.")
_ADVICE["--c"] = ("--lam", "scikit-learn's C is 1 / (rows x lambda) here: give --lam.")


class Command(TyperCommand):
    """Names the flag that was meant, where the nearest spelling would mislead."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        known = {flag for parameter in self.params for flag in parameter.opts}
        for flag in (arg.partition("=")[0] for arg in args):
            ours, advice = _ADVICE.get(flag.lower().replace("_", "-").replace(".", "-"), ("", ""))
            if ours in known and flag not in known:
                ctx.fail(f"No such option: {flag}. {advice}")
        return super().parse_args(ctx, args)
