"""Words that stand on a page, from a PDF or a scan, become lines, columns and tables."""

WRAP = "\x02"  # a line's end inside a table cell, until `mend_words` has seen it
