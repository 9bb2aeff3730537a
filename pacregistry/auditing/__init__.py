"""Exact failure probabilities: is a formula a valid bound, and what does a valid one promise?"""
