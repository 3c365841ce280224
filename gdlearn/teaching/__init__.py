"""Tools that show a descent at work. Their numbers come from the code that trains."""
