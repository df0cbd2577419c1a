# Makes llama.cpp quick to compile for the tests. The kernels are optimised as usual.

# llama-cpp-python builds llama.cpp's helpers for programs, and never installs them. It forces the
# cached option on, which only a variable can override.
set(LLAMA_BUILD_COMMON OFF)

function(compile_quickly)
    # This code only reads a model's file and lays out its graph.
    target_compile_options(llama PRIVATE -O0)
    target_compile_options(ggml-base PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

    # Its 180 files share their headers, which a group of files parses only once.
    set_target_properties(llama PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    file(GLOB core src/llama*.cpp)
    file(GLOB models src/models/*.cpp)
    # Each of these two defines a private name that another file of its group has too.
    list(FILTER core EXCLUDE REGEX "llama-kv-cache-dsv4\\.cpp$")
    list(FILTER models EXCLUDE REGEX "gemma4\\.cpp$")
    set_source_files_properties(${core} TARGET_DIRECTORY llama PROPERTIES UNITY_GROUP core)
    set_source_files_properties(${models} TARGET_DIRECTORY llama PROPERTIES UNITY_GROUP models)
endfunction()
cmake_language(DEFER CALL compile_quickly)
