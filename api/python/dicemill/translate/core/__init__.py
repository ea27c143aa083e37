"""The machinery: values, the C that is written, and how paths through a function meet."""
