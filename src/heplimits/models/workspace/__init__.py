"""The HistFactory JSON format: reading, checking, patching, building and flattening."""
