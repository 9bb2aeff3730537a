"""The registry: loading plugins, and looking up their bounds by name."""
