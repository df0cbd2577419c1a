"""Servers that speak OpenAI's protocol: llama-server, vLLM, SGLang, Ollama, LMDeploy, OpenAI."""
