"""Settings that must be in place before any test module is imported."""

import os

# shap's numba functions take longer to compile than to interpret on the tests' inputs. numba
# fails if this changes after it was imported.
os.environ["NUMBA_DISABLE_JIT"] = "1"
