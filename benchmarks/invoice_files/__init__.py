"""Invoices that are made up, and written as PDF, Word and HTML files."""
