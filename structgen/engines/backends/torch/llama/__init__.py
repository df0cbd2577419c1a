"""Llama and its close kin on the CPU, read straight from their files.

Importing transformers takes longer than a short extraction, and its layers spend several passes
over memory where one will do. Whatever is not recognised here is left to transformers.
"""
