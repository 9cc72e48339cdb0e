"""FACS names, landmark geometry, and the types that the other packages share. NumPy only."""
