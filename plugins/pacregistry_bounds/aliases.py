"""The names that papers and their code give the built-in bounds.

The names in code are those of the objectives of Perez-Ortiz, Rivasplata, Shawe-Taylor and Szepesvari 2021,
and of the majority-vote bounds of Masegosa, Lorenzen, Igel and Seldin 2020 and Wu et al. 2021.
"""

ALIASES = {
    "catoni": ["linear"],
    "thiemann": ["flamb", "flambda", "PAC-Bayes-lambda"],
    "pinsker": ["fclassic", "PAC-Bayes-classic"],
    "quadratic": ["fquad", "PAC-Bayes-quadratic"],
    "maurer": ["PAC-Bayes-kl", "PB-kl", "Maurer-Langford-Seeger", "Langford-Seeger-Maurer", "MLS"],
    "seeger": ["Langford-Seeger", "Seeger-Langford"],
    "chi-square": ["chi2"],
    "total-variation": ["TV"],
    "empirical-bernstein": ["PAC-Bayes-Empirical-Bernstein"],
    "unexpected-bernstein": ["PAC-Bayes Un-Expected Bernstein"],
    "split-kl": ["PAC-Bayes-split-kl"],
    "vote-first-order": ["FO", "first-order"],
    "vote-tandem": ["TND", "tandem"],
    "vote-disagreement": ["DIS"],
    "vote-c": ["C1", "C-bound"],
    "vote-cctnd": ["CCTND"],
}
