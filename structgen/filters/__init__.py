"""Filters say which texts a sequence may become, and so which tokens may come next."""

from structgen.filters.base import Filter, Matcher
from structgen.filters.patterns import ChoiceFilter, RegexFilter
from structgen.filters.prefix import PrefixFilter
from structgen.filters.schema import SchemaFilter

__all__ = ["ChoiceFilter", "Filter", "Matcher", "PrefixFilter", "RegexFilter", "SchemaFilter"]
