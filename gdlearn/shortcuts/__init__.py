"""Faster ways to the same steps. Each holds its own derivation."""
