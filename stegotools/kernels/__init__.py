"""Hot loops, written as annotated Python and compiled by Cython (see setup.py).

`from stegotools.kernels import name` gives the build of `name.py` that suits this processor.
Kernels check no bounds: the modules that call them check shapes and types first.
"""

import os

from numpy._core._multiarray_umath import __cpu_features__

LEVEL = os.environ.get("STEG_KERNELS") or ("avx2" if __cpu_features__.get("AVX2") else "portable")

__path__ = [os.path.join(os.path.dirname(__file__), LEVEL)]
