from pacregistry.registry.lookup import get
def admitted(b, assume): return get(b)
