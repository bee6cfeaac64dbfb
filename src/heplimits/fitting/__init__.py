"""The minimiser and the bridge to Minuit. Nothing here knows any particular model."""
