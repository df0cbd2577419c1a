"""A custom handler for Hugging Face Inference Endpoints. See docs/endpoints.md."""

import os

import structgen.serving

# None is the model's chat template. Any other format marks the input's place with {prompt}, as in
# "<human>: {prompt}\n<bot>:".
PROMPT_FORMAT = None


class EndpointHandler(structgen.serving.EndpointHandler):
    def __init__(self, path: str = "") -> None:
        """`path` is the repository. If it holds no model, $STRUCTGEN_MODEL names one."""
        has_model = any(os.path.isfile(f"{path}/{n}") for n in ("config.json", "structgen.json"))
        model = path if has_model else os.environ.get("STRUCTGEN_MODEL") or path or None
        super().__init__(model, prompt_format=PROMPT_FORMAT)
