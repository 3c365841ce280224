"""The boundary between users' data and the core. Start with `linear` and `mlp`."""
