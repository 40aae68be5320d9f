"""A decoder of your own: least squares, weighted by the noise, with a penalty on the picture's size."""

import numpy as np
from scipy.sparse import diags
from scipy.sparse.linalg import LinearOperator, aslinearoperator, lsqr


def decode(m, damp=1.0):
    count, pixels = m.operator.shape
    # Unknown amounts of the nuisance columns, such as an offset, are fitted along with the picture.
    both = LinearOperator(
        (count, pixels + m.nuisance.shape[1]),
        matvec=lambda x: m.operator @ x[:pixels] + m.nuisance @ x[pixels:],
        rmatvec=lambda y: np.concatenate([m.operator.T @ y, m.nuisance.T @ y]),
    )
    channels = [
        lsqr(aslinearoperator(diags(1 / sigma)) @ both, values / sigma, damp)[0][:pixels]
        for values, sigma in zip(m.values.T, m.sigma.T, strict=True)
    ]
    return np.stack(channels, axis=-1).reshape(*m.shape, -1)
