function(modelkeep_compile_options target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  # No contraction: a fused multiply-add happens only where the code asks, so every build rounds alike.
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off $<$<CONFIG:Release>:-O2>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # g++ 12 reports overlaps in std::string that cannot happen (GCC bug 105329), and takes the sources of a
    # folder's unit for headers.
    target_compile_options(${target} PRIVATE -fvect-cost-model=dynamic -Wno-restrict -Wno-subobject-linkage)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
      # It suspects each call that returns a reference and is also given a temporary, such as a shape to check.
      target_compile_options(${target} PRIVATE -Wno-dangling-reference)
    endif()
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
      # Otherwise g++ notes each argument that it passes differently than g++ 9 did.
      target_compile_options(${target} PRIVATE -Wno-psabi)
    endif()
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # The stable_sort of libstdc++ 12 calls a function that it has deprecated itself.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
endfunction()

# Compiles the sources of each folder as one unit. Most of a short file's compile time goes to the standard
# library, so this is about three times faster. Local names must then differ within a folder.
function(modelkeep_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MODELKEEP_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    # Highway includes a kernel's file again for each instruction set.
    if(NOT folder STREQUAL ${PROJECT_SOURCE_DIR}/src/kernels)
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
