# llama-cpp-python builds llama.cpp's helpers for programs, and never installs them. They take a
# third of the compile time. It forces the cached option on, which only a variable can override.
set(LLAMA_BUILD_COMMON OFF)
