"""Turn a text into a typed value."""

from pydantic import BaseModel

import structgen


class Order(BaseModel):
    customer: structgen.Quote
    product: structgen.Quote
    quantity: int


@structgen.extract
def order(text: str) -> Order:
    """Find the order in the message."""


text = "Hi, this is Maria Okafor. Please send us 12 desk lamps before Friday."
print(repr(order(text)))

for pointer, evidence in order.run(text).fields.items():
    print(pointer, evidence.span, evidence.confidence)
