"""A solver that lets other threads run. Those in `scipy.linalg.lapack` hold the GIL."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address

from featsift.runtime.arrays import Floats

_SPOSV = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(
    get_cython_function_address("scipy.linalg.cython_lapack", "sposv")
)


def solve_positive(system: Floats, right: Floats) -> Floats:
    """Solve a symmetric positive definite system in float32. It may overwrite `system`.

    Like `scipy.linalg.solve`, it raises `LinAlgError` if the system is not positive definite.
    """
    system = np.ascontiguousarray(system, dtype=np.float32)
    solution = np.array(right, dtype=np.float32, order="F")
    status = ctypes.c_int()
    size, n_columns = (ctypes.byref(ctypes.c_int(n)) for n in solution.shape)
    matrices = system.ctypes.data, size, solution.ctypes.data, size
    _SPOSV(b"L", size, n_columns, *matrices, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError(
            f"The system is not positive definite in float32 (LAPACK's status is {status.value})."
        )
    return solution
