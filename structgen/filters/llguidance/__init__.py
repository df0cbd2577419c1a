"""The default parser: Lark grammars written from shapes and patterns, run by llguidance."""
