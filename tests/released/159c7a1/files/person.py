from pydantic import BaseModel, field_validator

import structgen


class Person(BaseModel):
    """Somebody."""

    name: structgen.Quote | str
    age: int

    @field_validator("age")
    @classmethod
    def plausible(cls, age):
        assert age < 150
        return age
