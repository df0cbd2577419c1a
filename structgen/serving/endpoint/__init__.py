"""The handler for Hugging Face Inference Endpoints."""

from structgen.serving.endpoint.handler import EndpointHandler

__all__ = ["EndpointHandler"]
