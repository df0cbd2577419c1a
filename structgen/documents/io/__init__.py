"""Paths become open files, and bytes become text."""
