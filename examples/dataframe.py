"""From a pandas column of texts to a table of typed columns."""

from datetime import date
from typing import Literal

import pandas as pd
from pydantic import BaseModel

import structgen


class Order(BaseModel):
    customer: structgen.Quote
    quantity: int
    deliver_by: date | None
    payment: Literal["card", "invoice"]


inbox = pd.DataFrame(
    {
        "message": [
            "Maria Okafor wants 12 desk lamps by 2027-03-05, and pays by card.",
            None,
            "Jonas Berg needs 40 chairs by 2027-04-18, and pays by invoice.",
        ]
    },
    index=pd.Index(["0071", "0072", "0073"], name="ticket"),
)

# One result for each row, in order, so the index carries over. A missing text fails alone.
results = structgen.Extractor(Order).map(inbox["message"])
orders = structgen.to_frame(results, index=inbox.index)

shown = orders[[*Order.model_fields, "status", "min_confidence"]]
print(shown.to_string(), shown.dtypes, sep="\n\n")
