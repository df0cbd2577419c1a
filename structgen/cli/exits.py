"""Exit codes."""

OK = 0
INCOMPLETE = 1  # some results are truncated or failed; every record was still written
REFUSED = 2  # nothing could run
INTERRUPTED = 130  # as a shell reports SIGINT
PIPE_CLOSED = 141  # as a shell reports SIGPIPE
