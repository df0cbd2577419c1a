"""Words that stand on a page, from a PDF or a scan, become lines, columns and tables."""
