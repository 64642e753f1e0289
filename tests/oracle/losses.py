"""Each family's loss."""

import numpy as np
from scipy import special


class RowLoss:
    """Half the weighted mean deviance of a family with a loss per row, and per target."""

    def __init__(self, y, w, power):
        """`power` is that of the variance function, or None for two classes."""
        self.y, self.w, self.power = y.reshape(len(y), -1).astype(float), w[:, None], power
        self.K = self.y.shape[1]

    def _terms(self, eta):
        """Each row's loss and its first two derivatives."""
        y, power = self.y, self.power
        if power is None:
            sign = 1 - 2 * y
            wrong = special.expit(sign * eta)
            return np.logaddexp(0, sign * eta), sign * wrong, wrong * special.expit(-sign * eta)
        if power == 0:
            return (y - eta) ** 2 / 2, eta - y, np.ones_like(eta)
        a, b = 2 - power, 1 - power
        rising, falling = np.exp(a * eta), y * np.exp(b * eta * (y > 0))
        if power == 1:
            loss = special.kl_div(y, rising) if rising.all() else rising - y + special.xlogy(y, y) - y * eta
        elif power == 2:
            loss = falling - 1 + eta - np.log(y)
        else:
            loss = y**a / (a * b) - falling / b + rising / a
        return loss, rising - falling, a * rising - b * falling

    def value(self, eta):
        return float((self.w * self._terms(eta)[0]).sum())

    def gradient(self, eta):
        return self.w * self._terms(eta)[1]

    def curvature(self, eta):
        return self.w * self._terms(eta)[2]

    def hessian(self, eta, columns, outputs):
        return columns.T @ (self.curvature(eta)[:, outputs] * columns) * (outputs[:, None] == outputs)

    def null(self):
        mean = (self.w * self.y).sum(axis=0)
        return special.logit(mean) if self.power is None else np.log(mean) if self.power else mean

    def margins(self, Z):
        """Rows A such that the loss falls for ever along d if A d >= 0, and A d is not all 0."""
        y = self.y[:, 0]
        if self.power is None:
            return (2 * self.y - 1) * Z
        return np.vstack([-Z, Z[y > 0]]) if self.power and not y.all() else Z[:0]


class MultinomialLoss:
    def __init__(self, y, w):
        self.y, self.w = y[:, None] == np.unique(y), w[:, None]
        self.K = self.y.shape[1]

    def value(self, eta):
        return float(-(self.w * special.log_softmax(eta, axis=1))[self.y].sum())

    def gradient(self, eta):
        return self.w * (special.softmax(eta, axis=1) - self.y)

    def curvature(self, eta):
        chances = special.softmax(eta, axis=1)
        return self.w * chances * (1 - chances)

    def hessian(self, eta, columns, outputs):
        scaled = columns * special.softmax(eta, axis=1)[:, outputs]
        own = columns.T @ (columns * self.curvature(eta)[:, outputs])
        return np.where(outputs[:, None] == outputs, own, -scaled.T @ (self.w * scaled))

    def null(self):
        return np.log((self.w * self.y).sum(axis=0))

    def margins(self, Z):
        rows, others = np.nonzero(~self.y)
        contrast = self.y[rows] - np.eye(self.K)[others]
        return (Z[rows, :, None] * contrast[:, None]).reshape(len(rows), -1)


class CoxLoss:
    """The negative log partial likelihood less its lowest value, from a table of events by rows at risk."""

    K = 1

    def __init__(self, y, w, strata, ties):
        self.time, self.events = y[:, 0], np.flatnonzero(y[:, 1])
        time, events, self.w = self.time, self.events, w
        strata = np.zeros(len(y)) if strata is None else np.asarray(strata)
        self.at_risk = (strata[events, None] == strata) & (time >= time[events, None])
        tied = self.at_risk & (time == time[events, None]) & (y[:, 1] > 0)
        gone = (tied & (np.arange(len(y)) < events[:, None])).sum(axis=1) / tied.sum(axis=1)
        gone *= ties == "efron"
        with np.errstate(divide="ignore"):
            self.log_shares = np.log((self.at_risk - gone[:, None] * tied) * w)
        self.event_weights = tied @ w / tied.sum(axis=1)
        self.lowest = self.event_weights @ np.log(tied @ w * (1 - gone))

    def _chances(self, eta):
        return special.softmax(self.log_shares + eta.T, axis=1)

    def value(self, eta):
        totals = special.logsumexp(self.log_shares + eta.T, axis=1)
        return float(self.event_weights @ totals - self.w[self.events] @ eta[self.events, 0] - self.lowest)

    def gradient(self, eta):
        gradient = self.curvature(eta)
        gradient[self.events, 0] -= self.w[self.events]
        return gradient

    def curvature(self, eta):
        return (self.event_weights @ self._chances(eta))[:, None]

    def hessian(self, eta, columns, outputs):
        means = self._chances(eta) @ columns
        return columns.T @ (self.curvature(eta) * columns) - means.T @ (self.event_weights[:, None] * means)

    def null(self):
        return 0.0

    def margins(self, Z):
        # Comparisons past the next event time follow from the others.
        later = self.at_risk[:, self.events] & (self.time[self.events] > self.time[self.events, None])
        horizon = np.where(later, self.time[self.events], np.inf).min(axis=1)
        event, row = np.nonzero(self.at_risk & (self.time <= horizon[:, None]))
        return Z[self.events[event]] - Z[row]


def make_loss(family, y, w, strata=None, ties="efron"):
    if family == "cox":
        return CoxLoss(y, w, strata, ties)
    if family == "multinomial":
        return MultinomialLoss(y, w)
    if family == "binomial":
        return RowLoss(y == np.unique(y)[-1], w, None)
    powers = {"gaussian": 0, "poisson": 1, "gamma": 2}
    return RowLoss(y, w, powers[family] if isinstance(family, str) else family.power)
