"""How much mass does a real prior put on low risks? Multilevel splitting: `measure_tail`."""
