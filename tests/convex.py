"""The same objective as `oracle.Objective`, minimized by cvxpy."""

import warnings

import cvxpy as cp
import numpy as np
from oracle import CoxLoss, MultinomialLoss


def _loss(loss, eta):
    """Up to a constant."""
    if isinstance(loss, CoxLoss):
        totals = [cp.log_sum_exp(eta[row > -np.inf, 0] + row[row > -np.inf]) for row in loss.log_shares]
        return loss.event_weights @ cp.hstack(totals) - loss.w[loss.events] @ eta[loss.events, 0]
    if isinstance(loss, MultinomialLoss):
        return loss.w[:, 0] @ cp.log_sum_exp(eta, axis=1) - cp.sum(cp.multiply(loss.w * loss.y, eta))
    if loss.power == 0:
        return cp.sum_squares(cp.multiply(np.sqrt(loss.w), loss.y - eta)) / 2
    w, y, eta, power = loss.w[:, 0], loss.y[:, 0], eta[:, 0], loss.power
    if power is None:
        return w @ cp.logistic(cp.multiply(1 - 2 * y, eta))
    a, b = 2 - power, 1 - power
    return w @ (cp.exp(a * eta) / a if a else eta) + (w * y) @ (cp.exp(b * eta) / -b if b else -eta)


def minimize(objective, lam, norm=None):
    """The table of coefficients on the penalty's scale. A `norm` of that table stands in for the l1 part."""
    B = cp.Variable((objective.Z.shape[1], objective.loss.K))
    penalty = objective.penalty(lam)
    cost = _loss(objective.loss, objective.Z @ B + objective.offset)
    cost += cp.sum(penalty.l2.T @ cp.square(B)) / 2
    if norm:
        cost += norm(cp.multiply(penalty.l1, B)[: len(objective.scale)])
    elif objective.groups is None:
        cost += cp.sum(penalty.l1.T @ cp.abs(B))
    else:
        members = (np.flatnonzero(objective.groups == group) for group in np.unique(objective.groups))
        cost += sum(cp.norm(cp.multiply(penalty.l1[own], B[own]), "fro") for own in members)
    lower, upper = objective.lower, objective.upper
    limits = [B[j] >= lower[j, 0] for j in np.flatnonzero(lower > -np.inf)]
    limits += [B[j] <= upper[j, 0] for j in np.flatnonzero(upper < np.inf)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # callers compare objectives, which shows any inaccuracy
        cp.Problem(cp.Minimize(cost), limits).solve(
            cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11
        )
    return np.clip(B.value, lower, upper)
