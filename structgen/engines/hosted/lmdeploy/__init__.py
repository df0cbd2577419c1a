"""The LMDeploy engine: TurboMind on CUDA, which batches, caches and masks by itself."""
