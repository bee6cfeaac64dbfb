"""HistFactory models: a flattened workspace, evaluated by compiled kernels."""
