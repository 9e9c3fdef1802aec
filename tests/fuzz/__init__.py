"""Mutated input for everything that wakeline parses itself."""
