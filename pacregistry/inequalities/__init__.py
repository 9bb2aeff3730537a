"""Does an inequality hold on a region? The prover, which knows nothing of bounds."""
