"""Our own CPU kernels, in C: all of a bfloat16 pass but its matrix products."""
