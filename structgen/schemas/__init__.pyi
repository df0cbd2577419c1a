from .builtin import Contact as Contact
from .builtin import Event as Event
from .builtin import Hero as Hero
from .builtin import Invoice as Invoice
from .quote import Quote as Quote
