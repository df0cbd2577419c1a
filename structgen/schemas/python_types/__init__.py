"""Python types, read through Pydantic's core schema, which knows more than its JSON Schema."""

from structgen.schemas.python_types.definition import PythonType

__all__ = ["PythonType"]
