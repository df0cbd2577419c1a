from .endpoint import EndpointHandler as EndpointHandler
