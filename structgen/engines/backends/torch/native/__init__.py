"""Our own CPU kernels, in C, for processors with AVX-512 bfloat16."""
