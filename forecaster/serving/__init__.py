"""Using a stored model: forecasts and export."""
