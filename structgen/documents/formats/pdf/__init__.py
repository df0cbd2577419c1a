"""PDFs. `reading` asks the child process, which runs `file`, and loads no more than it needs."""
