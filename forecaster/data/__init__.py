"""From a file to windows: table, timeline, features, split."""
