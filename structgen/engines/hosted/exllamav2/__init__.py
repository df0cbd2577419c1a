"""The ExLlamaV2 engine: EXL2 and GPTQ models on CUDA, under its dynamic batched generator."""
