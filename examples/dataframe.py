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


# pandas' nullable types: a row that fails leaves gaps, and integers stay integers.
COLUMNS = {
    "customer": "string",
    "quantity": "Int64",
    "deliver_by": "datetime64[s]",
    "payment": pd.CategoricalDtype(["card", "invoice"]),
}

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
results = list(structgen.Extractor(Order).map(inbox["message"]))

rows = [{} if result.value is None else result.value.model_dump() for result in results]
orders = pd.DataFrame(rows, index=inbox.index, columns=list(COLUMNS)).astype(COLUMNS)
orders["status"] = [result.status for result in results]
orders["confidence"] = [result.confidence for result in results]

print(orders.to_string(), orders.dtypes, sep="\n\n")
