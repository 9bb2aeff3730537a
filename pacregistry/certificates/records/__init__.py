"""The record of a certificate: a JSON object from which its value can be computed again.

`writing` makes one, with a bound's `declaration`, the `hashes` of large inputs and its `assumptions`.
`recomputation` gives the value that a record's inputs imply. `reports.verify` compares the two.
"""
