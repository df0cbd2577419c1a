"""A client's schema is tried in a process of its own before the server touches it.

A few hundred bytes can cost minutes, in a backtracking pattern or in nested alternatives, and no
thread can be stopped or kept from holding the interpreter's lock. `process` starts the trials,
`worker` forks one child for each, and `rehearsal` is what that child does.
"""
