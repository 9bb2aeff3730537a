"""Exporting a proof to Coq, and checking it there.

Only two things are trusted: the library's definition of a valid bound, and the theorem that `statement`
prints from the user's `formulas`. All else is a search for a script, and Coq rejects a wrong one.

The export takes from the Python proof its premises, their settings and the shares of delta. `validity_proof`
applies the `library`'s theorems accordingly. That leaves inequalities between real numbers, which `reals`
proves again. `export` assembles the file, and `coqc` runs Coq on it.
"""
