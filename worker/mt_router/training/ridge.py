"""Ridge regression with several outputs, of which each example may have only some."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from mt_router.compiled.jit import Array


def centred(values: Array, present: Array) -> Array:
    """Subtract from each row the mean of its present values. The absent ones become 0."""
    return present * (values - (present * values).sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True))  # type: ignore[no-any-return]


def solve(
    inputs: sparse.csr_matrix, targets: Array, weights: Array, variances: Array, present: Array | None = None
) -> Array:
    """Return the `[feature, output]` slopes with the least weighted squared error, by conjugate gradients.

    `variances` is each slope's prior variance, in units of the noise's. With `present`, only the differences among an
    example's present outputs count, so a text that is hard for all engines says nothing about any.
    """
    spreads, transposed = np.sqrt(variances), inputs.T.tocsr()

    def back(outputs: Array) -> Array:
        outputs = outputs if present is None else centred(outputs, present)
        return (spreads * (transposed @ (weights[:, None] * outputs))).ravel()  # type: ignore[no-any-return]

    def normal(flat: Array) -> Array:
        return flat + back(inputs @ (spreads * flat.reshape(spreads.shape)))

    solution, _ = cg(LinearOperator((spreads.size,) * 2, normal, dtype=float), back(targets), rtol=1e-5, maxiter=500)
    return spreads * solution.reshape(spreads.shape)  # type: ignore[no-any-return]
