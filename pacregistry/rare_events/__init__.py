"""`measure_tail`: the mass that a prior puts on low empirical risks, estimated by multilevel splitting."""
