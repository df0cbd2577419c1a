"""GGUF files, through llama.cpp's batch API, under structgen's scheduler."""
