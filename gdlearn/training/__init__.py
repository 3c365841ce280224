"""What surrounds the loop: checks, stopping criteria, defaults and messages. Start with `run`."""
