"""What is the value of a formula? The compiler, its back ends, and the search over parameters."""
