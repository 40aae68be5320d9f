"""The one scale of evidence, on which the judge and the choice of decoder set all their thresholds."""

import math

HINT, CLEAR, PROOF = 4.0, 8.0, 16.0
"""Log Bayes factors, in nats: 55, 3,000 and nine million to one."""
HINT_SIGMAS, CLEAR_SIGMAS, PROOF_SIGMAS = (math.sqrt(2 * nats) for nats in (HINT, CLEAR, PROOF))
"""The Gaussian scores that are worth as much: 2.8, 4 and 5.7."""
TERM = 3.0
"""The price of one more fitted number, in nats."""
HEAVY = 4.0
"""Degrees of freedom of Student's t. Its heavy tails keep any one reading from deciding."""
HARMLESS = 0.02
"""A change under this share of the readings does a picture no harm."""

FEW = 8
"""The fewest things, such as lines or replicates, that show what is usual among them."""
FEWEST_READINGS = 2 * FEW
"""With fewer, nothing can be held out or tested."""
ENOUGH = 2048
"""A sample of so many readings tells as much as all of them."""


def excess_nats(ratio: float, freedom: float, rival_freedom: float = math.inf) -> float:
    """The log-likelihood ratio that one variance exceeds another, given the ratio of their estimates."""
    ratio = max(ratio, 1.0)
    if rival_freedom == math.inf:
        return freedom / 2 * (ratio - 1 - math.log(ratio))
    total = freedom + rival_freedom
    return (total * math.log((freedom * ratio + rival_freedom) / total) - freedom * math.log(ratio)) / 2
