"""What the data show about a pairwise model before any fit. All of it is NumPy."""

from functools import cached_property

import numpy as np

from jaxmle.core.rows import Design, Origin
from jaxmle.spins.halves import Halves
from jaxmle.spins.pairwise import PairwiseFamily

MOST_STATES = 2**20
MOST_PRODUCTS = 4e8
"""Of the states of half the sites times the pairs of terms, which many categories make large."""
FAR = 40.0
"""The log-odds against an answer that nobody gave."""


class PairwiseDesign(Design):
    """Its codes are in the order of the family's sites."""

    family: PairwiseFamily

    def __init__(self, family: PairwiseFamily) -> None:
        self.family, self.table = family, np.asarray(family.values.table, float)
        self.values, (self.first, self.second) = len(self.table), family.layout.pairs
        item = 0 * family.order if family.shared else family.order
        self.field_of = item[:, None] * family.channels + np.arange(family.channels)
        """The parameter of each site and feature that has a field."""
        self._fielded = slice(self.table.shape[1] - family.channels, None)

    def _joined(self, by_site: np.ndarray, by_pair: np.ndarray) -> np.ndarray:
        """Statistics along the last axis, from (rows, sites, features) and (rows, pairs)."""
        by_site = by_site[:, np.argsort(self.family.order), self._fielded]
        if self.family.shared:
            return np.hstack([by_site.sum(1), by_pair.sum(1, keepdims=True)])
        return np.hstack([by_site.reshape(len(by_pair), self.family.fields), by_pair])

    def statistics(self, codes: np.ndarray) -> np.ndarray:
        agreements = (self.table @ self.table.T)[codes[:, self.first], codes[:, self.second]]
        return self._joined(self.table[codes], agreements)

    def in_order(self, codes: np.ndarray) -> np.ndarray:
        return codes[:, np.argsort(self.family.order)]

    def counts(self, codes: np.ndarray) -> np.ndarray:
        """How often each site has each code."""
        return np.stack([(codes == code).sum(0) for code in range(self.values)], 1)

    def together(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Σ first[row, i] · second[row, j] over the rows, for each pair (i, j)."""
        if len(self.first) < 8 * self.family.size:
            return (first[:, self.first] * second[:, self.second]).sum(0, dtype=float)
        return (first.T.astype(float) @ second.astype(float))[self.first, self.second]

    def mean(self, codes: np.ndarray) -> np.ndarray:
        """The mean of each statistic, over the rows that have the answers it needs."""
        counts, features = self.counts(codes), np.pad(self.table, ((0, 1), (0, 0))).T
        by_pair = sum(self.together(feature[codes], feature[codes]) for feature in features)
        by_pair = by_pair / np.maximum(self.together(codes >= 0, codes >= 0), 1)
        by_site = counts @ self.table / np.maximum(counts.sum(1, keepdims=True), 1)
        return self._joined(by_site[None], by_pair[None])[0]

    def slope(self, codes: np.ndarray) -> np.ndarray:
        means = np.exp(self.origin(codes).log_probabilities) @ self.table
        expected = np.where(codes[..., None] >= 0, self.table[codes], means)
        by_pair = sum(self.together(part, part) for part in np.moveaxis(expected, 2, 0)) / len(
            codes
        )
        by_pair -= (means[self.first] * means[self.second]).sum(1)
        return self._joined((expected.mean(0) - means)[None], by_pair[None])[0]

    def origin(self, codes: np.ndarray) -> Origin:
        family, counts = self.family, self.counts(codes)
        theta, runaway = np.zeros((2, family.parameters))
        free = np.ones(family.parameters, bool)
        if family.shared:
            counts = np.broadcast_to(counts.sum(0) + 0.5, counts.shape)
        logs = np.where(counts > 0, np.log(np.maximum(counts, 0.5)), -FAR)
        gaps = (self.table[1:] - self.table[0])[:, self._fielded]
        if family.channels:
            theta[self.field_of] = (logs[:, 1:] - logs[:, :1]) / np.diag(gaps)
            given = counts > 0
            signs = 1.0 * given[:, 1:] - given[:, :1]
            runaway[self.field_of] = np.where(given[:, 1:] | given[:, :1], signs, np.nan)
            # If the reference category is absent, the first that is present takes its place.
            reference = np.arange(1, self.values) == given.argmax(1)[:, None]
            free[self.field_of] = given[:, 1:] & ~reference
            if not family.shared:
                constant = given.sum(1) == 1
                idle = constant[self.first] | constant[self.second]
                idle |= ~(given[self.first] & given[self.second]).any(1)
                free[family.fields :], runaway[family.fields :] = ~idle, np.where(idle, np.nan, 0)
        logs = theta[self.field_of] @ self.table[:, self._fielded].T
        return Origin(theta, logs - np.logaddexp.reduce(logs, 1, keepdims=True), free, runaway)

    def basis(self, codes: np.ndarray) -> object:
        """Steps along the products of centred features, which are nearly uncorrelated."""
        from scipy.sparse import coo_array

        family, counts = self.family, self.counts(codes) + 0.5
        shares = counts / counts.sum(1, keepdims=True)
        means = shares @ self.table
        variances = shares @ self.table**2 - means**2
        centred = np.where(codes[..., None] >= 0, (self.table[codes] - means) ** 2, variances)
        spread = sum(self.together(part, part) for part in np.moveaxis(centred, 2, 0)) / len(codes)
        spread = np.maximum(spread, (variances[self.first] * variances[self.second]).sum(1))
        scales = self._joined(variances[None], spread[None])[0] ** -0.5
        places = np.arange(family.parameters)
        parts = [(np.ones(len(places)), places, places)]
        if not family.shared:
            shifts = (means - means[:, :1] * (means.shape[1] > 1))[:, self._fielded]
            columns = places[family.fields :].repeat(family.channels)
            for site, other in ((self.first, self.second), (self.second, self.first)):
                parts.append((-shifts[other].ravel(), self.field_of[site].ravel(), columns))
        entries, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return coo_array((entries * scales[columns], (rows, columns))).tocsr()

    def faces(self, codes: np.ndarray) -> np.ndarray:
        """One for each way in which a pair was never answered, and could not have been."""
        family, found = self.family, []
        if family.shared or not family.channels:
            return super().faces(codes)
        could = [(codes == code) | (codes < 0) for code in range(self.values)]
        live = self.origin(codes).free[family.fields :]

        def never(cells: list[tuple[int, int]], polynomial: tuple[float, float, float]) -> None:
            """The cells' indicator is a constant plus this `polynomial` · (xᵢ, xⱼ, xᵢ · xⱼ)."""
            count = sum(self.together(could[a], could[b]) for a, b in cells)
            for pair in np.flatnonzero(live & (count == 0)):
                places = [*self.field_of[[self.first[pair], self.second[pair]], 0]]
                found.append(np.zeros(family.parameters))
                found[-1][[*places, family.fields + pair]] = np.negative(polynomial)

        cells = list(np.ndindex(self.values, self.values))
        if self.table.shape[1] > 1:
            never([(a, b) for a, b in cells if a == b], (0, 0, 1))
            never([(a, b) for a, b in cells if a != b], (0, 0, -1))
        else:
            constants, slopes = np.linalg.inv(np.hstack([np.ones((2, 1)), self.table]))
            for a, b in cells:
                terms = slopes[a] * constants[b], constants[a] * slopes[b], slopes[a] * slopes[b]
                never([(a, b)], terms)
        return np.array(found).reshape(-1, family.parameters)

    def enumeration(self) -> Halves | None:
        return self._halves

    @cached_property
    def _halves(self) -> Halves | None:
        from scipy.sparse import coo_array

        family, features = self.family, np.arange(self.table.shape[1])
        if self.values**family.size > MOST_STATES:
            return None
        terms, places = [], []
        for site, parameters in enumerate(self.field_of):
            terms += [[(site, feature), (-1, 0)] for feature in features[self._fielded]]
            places += list(parameters)
        for pair, (first, second) in enumerate(family.layout.pairs.T):
            terms += [[(first, feature), (second, feature)] for feature in features]
            places += [family.fields + (0 if family.shared else pair)] * len(features)
        if self.values ** ((family.size + 1) // 2) * len(terms) ** 2 > MOST_PRODUCTS:
            return None
        fold = coo_array((np.ones(len(terms)), (places, np.arange(len(terms))))).tocsr()
        return Halves(self.table, family.size, np.array(terms), fold)
