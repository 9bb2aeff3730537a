"""The families of learning problems that `audit` searches."""
