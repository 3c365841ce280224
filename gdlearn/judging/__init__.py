"""When a run ends, and why: its limits, convergence, and divergence."""
