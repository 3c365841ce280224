"""`save` and `load`. docs/saving.md describes the format."""
