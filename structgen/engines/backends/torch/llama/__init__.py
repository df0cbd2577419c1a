"""Llama and its close kin on the CPU, read straight from their files.

Importing transformers takes longer than a short extraction, and its layers read the same
memory more often than they need to. Whatever is not recognised here is left to transformers.
"""
