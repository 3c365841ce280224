"""Faster ways to the same iterates, for linear least squares. Each holds its own derivation."""
