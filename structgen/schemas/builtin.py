"""Schemas that can be named without writing one.

What a text may not say is nullable and has no default: a model that must answer `null` misses
fewer facts than one that may skip the key.
"""

import datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field


class FirstAppearance(BaseModel):
    title: str
    issue_number: int
    year: int


class Hero(BaseModel):
    """A superhero."""

    name: str
    secret_identity: str
    superpowers: list[str] = Field(max_length=5)
    first_appearance: FirstAppearance
    gender: Literal["male", "female"]


class Contact(BaseModel):
    """A person and the ways to reach them."""

    name: str = Field(description="full name")
    job_title: str | None
    organization: str | None
    email: str | None
    phone: str | None
    address: str | None = Field(description="postal address, on one line")
    website: str | None


class LineItem(BaseModel):
    description: str
    quantity: Decimal | None
    unit_price: Decimal | None
    amount: Decimal | None = Field(description="the total of this line")


class Invoice(BaseModel):
    """An invoice or a receipt."""

    number: str | None = Field(description="invoice or receipt number")
    seller: str | None = Field(description="who issued it")
    buyer: str | None = Field(description="who is billed")
    issue_date: datetime.date | None
    due_date: datetime.date | None
    items: list[LineItem]
    currency: str | None = Field(pattern="^[A-Z]{3}$", description="ISO 4217 code")
    subtotal: Decimal | None = Field(description="before tax")
    tax: Decimal | None = Field(description="the amount, not the rate")
    total: Decimal | None = Field(description="including tax")


class Event(BaseModel):
    """A meeting, a performance or another calendar entry."""

    title: str
    date: datetime.date | None = Field(description="the day it starts")
    start_time: datetime.time | None = Field(description="24-hour clock")
    end_time: datetime.time | None = Field(description="24-hour clock")
    location: str | None
    organizer: str | None
    participants: list[str]


BUILT_IN: dict[str, type[BaseModel]] = {
    model.__name__: model for model in (Contact, Event, Hero, Invoice)
}
