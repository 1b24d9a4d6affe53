function(modelkeep_compile_options target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  # No contraction: a fused multiply-add happens only where the code asks, so every build rounds alike.
  # g++ 12 reports overlaps in std::string that cannot happen (GCC bug 105329).
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
endfunction()
