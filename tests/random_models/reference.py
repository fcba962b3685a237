"""A case's posterior by brute force, in long floats, from the rows themselves."""

from itertools import product

import numpy as np

NODES, WEIGHTS = np.polynomial.legendre.leggauss(5)
STEPS = 2.0 ** np.arange(-56, 60)


class Reference:
    """Gauss's rule on panels that double in width away from every peak, kink and bound."""

    def __init__(self, case):
        self.case, self.parameters = case, case.parameters
        self.lows = [p.low for p in self.parameters]
        if "uniform" in case.likelihood:
            self.lows = [max(case.rows["x"][case.weights > 0], default=0)]
        starts = [{p.truth, p.prior.median() if p.prior else p.truth} for p in self.parameters]
        orders = [range(len(starts)), range(len(starts))[::-1]]
        self.peaks = [self._climb(start, order) for start in product(*starts) for order in orders]
        self.top = max(self.height(*peak) for peak in self.peaks)
        self.edges = [self._edges(axis, starts[axis]) for axis in range(len(starts))]
        rules = []
        for edges in self.edges:
            half = np.diff(edges)[:, None] / 2
            rules.append(
                ((edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel())
            )
        self.point = np.ix_(*(nodes for nodes, _ in rules))
        logs = self.height(*self.point) + sum(np.ix_(*(np.log(weights) for _, weights in rules)))
        masses = np.exp(np.float64(logs - logs.max()))
        self.log_total, self.masses = logs.max() + np.log(masses.sum()), masses / masses.sum()

    def height(self, *point):
        point = [np.longdouble(x) for x in point]
        found = self.case.log_prior(*point) + self.case.log_likelihood(*point)
        for x, low, p in zip(point, self.lows, self.parameters, strict=True):
            found = np.where((x >= low) & (x <= p.high) & (found < np.inf), found, -np.inf)
        return np.fmax(found, -np.inf)

    def _around(self, axis, x):
        p, low = self.parameters[axis], self.lows[axis]
        steps = (p.unit if p.kind == "location" else abs(x)) * STEPS
        near_low = [low + (x - low) * STEPS[20:56]] * bool(np.isfinite(low))
        places = np.concatenate([[x], x + steps, x - steps, *near_low])
        return places[(places > low) & (places < p.high)]

    def _climb(self, start, order):
        """Among trial points at every scale, to the highest, by mass where it is near a bound."""
        ends = zip(start, self.lows, self.parameters, strict=True)
        point = [
            np.longdouble(
                np.clip(x, low + 1e-14 * abs(low) if low > -np.inf else low, p.high * (1 - 1e-14))
            )
            for x, low, p in ends
        ]
        reached = -np.inf
        for _ in range(45):
            for axis in order:
                trials = self._around(axis, point[axis])
                heights = self.height(*point[:axis], trials, *point[axis + 1 :])
                if self.lows[axis] == 0:
                    heights += np.log(trials) + np.log1p(-trials / self.parameters[axis].high)
                point[axis] = trials[heights.argmax()] if len(trials) else point[axis]
            before, reached = reached, self.height(*point)
            if abs(reached - before) < 1e-6:
                break
        return point

    def _edges(self, axis, starts):
        p, low = self.parameters[axis], self.lows[axis]
        places = [[low, p.high, *starts]]
        for peak in self.peaks:
            trials, top = self._around(axis, peak[axis]), self.height(*peak)
            if top > self.top - 100:
                lower = self.height(*peak[:axis], trials, *peak[axis + 1 :]) < top - 0.1
                gaps = np.abs(trials - peak[axis])
                width = gaps[lower].min(initial=p.unit if p.kind == "location" else peak[axis])
                # Peaks that coincide need one set of panels.
                if not any(abs(peak[axis] - each[0]) < width / 8 for each in places[1:]):
                    steps = width * np.r_[np.arange(0.5, 8, 0.75), 8 * 1.7 ** np.arange(62)]
                    places.append([peak[axis], *(peak[axis] + steps), *(peak[axis] - steps)])
        for end, inward in ((low, 1), (p.high, -1)):
            reach = max(abs(each[0] - end) for each in places[1:])
            if np.isfinite(end):
                places.append([end, *(end + inward * reach * 0.4 ** np.arange(1, 45))])
        if low == 0 and 0 < self.case.weights.sum() < 3:
            # A funnel's peak tells nothing of its bulk, and its neck is finer than our floats.
            places = [[x for x in each if not 0 < x < min(starts) * 2.0**-40] for each in places]
            places.append([max(starts), *(max(starts) * 2.0 ** np.arange(-40, 12))])
        if p.kind == "location" and 0 < self.case.weights.sum() < 3:  # a funnel, around one row
            x = np.longdouble(p.truth)
            for _ in range(40):
                trials = x + p.unit * np.r_[0, STEPS[:60], -STEPS[:60]]
                others = [np.longdouble(q.truth) for q in self.parameters[1:]]
                x = trials[self.case.log_likelihood(trials, *others).argmax()]
            places.append(x + p.unit * np.outer([-1, 1], STEPS[26:70]).ravel())
        if p.prior and p.kind == "location":
            places.append(p.prior.ppf([1e-3, 0.02, 0.1, 0.3, 0.7, 0.9, 0.98, 0.999]))
        edges = np.unique(np.concatenate([np.array(each, np.longdouble) for each in places]))
        return edges[np.isfinite(edges) & (edges >= low) & (edges <= p.high)]

    def marginal(self, axis):
        """The panels' edges, with the mass below each."""
        others = tuple(i for i in range(len(self.edges)) if i != axis)
        panels = self.masses.sum(axis=others).reshape(-1, len(NODES)).sum(axis=1)
        return self.edges[axis], np.r_[0, panels.cumsum()]

    def expect(self, values):
        """None where the outermost panels count, so that the true value is out of reach."""
        parts = np.where(self.masses > 0, self.masses * np.float64(values), 0)
        for axis in range(parts.ndim):
            rim = np.take(np.abs(parts), np.r_[:10, -10:0], axis)
            if not rim.sum() <= 1e-7 * np.abs(parts).sum():
                return None
        return parts.sum()
