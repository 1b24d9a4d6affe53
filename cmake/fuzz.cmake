# The fuzz targets, which the tests replay in any build, and the libFuzzer program of the preset "fuzz".
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
list(FILTER fuzz_sources EXCLUDE REGEX "(_test|/fuzzer)\\.cpp$")
add_library(fuzz_targets STATIC EXCLUDE_FROM_ALL ${fuzz_sources})
modelkeep_compile_options(fuzz_targets)
modelkeep_compile_by_folder(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC test_support)
target_link_libraries(test_fuzz PRIVATE fuzz_targets)

add_executable(fuzzer EXCLUDE_FROM_ALL tests/fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)

if(MODELKEEP_FUZZ)
  # One build both guides libFuzzer and counts lines. Comparisons are not traced, since UBSan's own would be
  # too, at several times the cost: the dictionaries and tests/fuzz/mutation.cpp supply the values instead.
  set(lists ${PROJECT_SOURCE_DIR}/tests/fuzz)
  target_compile_options(modelkeep PRIVATE
    -fsanitize-coverage=inline-8bit-counters,pc-table -fsanitize-coverage-ignorelist=${lists}/unguided.txt
    -fprofile-instr-generate -fcoverage-mapping -fprofile-list=${lists}/counted.txt)
  # The check that a function which only throws did not return would make every error path costly.
  target_compile_options(modelkeep PUBLIC -fsanitize-ignorelist=${lists}/unchecked.txt -fno-sanitize=unreachable)
  target_precompile_headers(modelkeep PRIVATE <algorithm> <filesystem> <functional> <map> <memory> <optional> <span>
    <unordered_map> <variant> <vector> <fmt/format.h>)
  target_compile_options(modelkeep PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  set_source_files_properties(src/io/xxh3_avx2.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_link_options(modelkeep INTERFACE -fprofile-instr-generate)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--defsym=__sanitizer_weak_hook_memcmp=ignore_comparison)
  # Only this machine's instruction set would ever run.
  file(GLOB kernel_sources src/kernels/*.cpp)
  set_source_files_properties(${kernel_sources} PROPERTIES
    COMPILE_OPTIONS "-march=native;-DHWY_COMPILE_ONLY_STATIC" SKIP_PRECOMPILE_HEADERS ON)
endif()
