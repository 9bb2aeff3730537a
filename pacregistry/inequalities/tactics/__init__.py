"""The methods by which the prover establishes a sign. Each is sound, and none is complete."""
