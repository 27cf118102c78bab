"""The paper's experiments, on models that Pith trains."""
