"""Plays the little programs of rule tests into traces."""
