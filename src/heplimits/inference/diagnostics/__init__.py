"""Looking into a model and its fit: pulls, correlations, impacts, yields and weak spots."""
