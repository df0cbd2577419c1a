"""lm-format-enforcer as a parser: its `TokenEnforcer`, driven by a parser made from the shape.

The library's own `JsonSchemaParser` is not used. It ignores bounds and formats, stops lists at
20 items, and allows trailing commas, exponents in integers and runs of white space.
"""
