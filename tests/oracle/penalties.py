"""Each penalty."""

import numpy as np


class ElasticNet:
    """A penalty gives its value, its slopes on either side of each coefficient, and its curvature."""

    def __init__(self, l1, l2):
        self.l1, self.l2 = l1[:, None], l2[:, None]

    def value(self, B):
        return float((self.l1 * np.abs(B) + self.l2 * B**2 / 2).sum())

    def slopes(self, B):
        return np.where(B > 0, 1, -1) * self.l1 + self.l2 * B, np.where(B < 0, -1, 1) * self.l1 + self.l2 * B

    def curvature(self, B):
        return np.broadcast_to(self.l2, B.shape)

    def tangent(self, B, gradient):
        return self


class GroupNet:
    """Euclidean norms of `l1 * B` over the rows that share a label."""

    def __init__(self, l1, l2, groups):
        self.l1, self.l2, self.groups = l1[:, None], l2[:, None], groups

    def norms(self, B):
        return np.sqrt(np.bincount(self.groups, (B**2).sum(axis=1)))[self.groups, None]

    def value(self, B):
        shares = (self.l1 * B) ** 2 / np.maximum(self.norms(self.l1 * B), 1e-300)
        return float((shares + self.l2 * B**2 / 2).sum())

    def tangent(self, B, gradient):
        """The elastic net that touches it at B; for a group at zero, along the way down."""
        heading = np.where(self.norms(B) > 0, self.l1 * B, gradient / np.where(self.l1 > 0, self.l1, np.inf))
        net = ElasticNet(self.l1[:, 0], self.l2[:, 0])
        net.l1 = self.l1 * np.abs(heading) / np.maximum(self.norms(heading), 1e-300)
        return net

    def hessian(self, B, moving):
        """Of the norms."""
        sizes = np.broadcast_to(self.norms(self.l1 * B), B.shape)[moving]
        sizes, rows = np.where(sizes > 0, sizes, np.inf), np.nonzero(moving)[0]
        slopes = (self.l1**2 * B)[moving] / sizes
        is_shared = self.groups[rows, None] == self.groups[rows]
        return (np.diag(self.l1[rows, 0] ** 2) - np.outer(slopes, slopes) * is_shared) / sizes


class Concave:
    """MCP (Zhang 2010) or SCAD (Fan and Li 2001). For a loss of curvature h, it is P(h b) / h."""

    def __init__(self, name, start, gamma, h=1.0):
        self.name, self.start, self.gamma, self.h = name, start[:, None], gamma, h

    def value(self, B):
        return self._value(self.h * B) / self.h

    def _value(self, B):
        t, lam, gamma = np.abs(B), self.start, self.gamma
        if self.name == "mcp":
            return float(np.where(t <= gamma * lam, lam * t - t**2 / (2 * gamma), gamma * lam**2 / 2).sum())
        middle = (2 * gamma * lam * t - t**2 - lam**2) / (2 * (gamma - 1))
        return float(
            np.select([t <= lam, t <= gamma * lam], [lam * t, middle], lam**2 * (gamma + 1) / 2).sum()
        )

    def tangent(self, B, gradient=None):
        t, lam, gamma = self.h * np.abs(B), self.start, self.gamma
        net = ElasticNet(lam[:, 0], 0 * lam[:, 0])
        scad = np.where(t <= lam, lam, (gamma * lam - t) / (gamma - 1))
        net.l1 = np.maximum(lam - t / gamma if self.name == "mcp" else scad, 0)
        return net
