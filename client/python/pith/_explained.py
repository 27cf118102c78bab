"""Where pickles of earlier releases look for this class."""

from pith._results.explained import Explained

__all__ = ["Explained"]
