"""Plumbing. Nothing in here is needed to understand gradient descent."""
