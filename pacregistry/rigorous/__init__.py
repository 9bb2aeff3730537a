"""Results that are certain: balls, intervals, signs, and branch and bound."""
