"""How much mass must a prior put on good predictors? B_min, Q-bar and the threshold."""
