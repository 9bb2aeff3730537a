"""Is one bound always at least as tight as another?"""
