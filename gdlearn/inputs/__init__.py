"""From what users hold to clean arrays, or to an error that says what to mend."""
