"""Scenes, plans and benches that owe nothing to the mock."""
