"""What Python's operators and built-in types mean."""
