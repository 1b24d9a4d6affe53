# Tests, examples, benchmarks and interop programs. None is part of the default build.
modelkeep_find(GTest libgmock-dev CONFIG)
enable_testing()

function(modelkeep_program group name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  modelkeep_compile_options(${name})
  target_link_libraries(${name} PRIVATE modelkeep)
  add_dependencies(${group} ${name})
endfunction()

# Each FOLDER/NAME.cpp becomes the program PREFIX_NAME, built by the target `group`.
function(modelkeep_programs group prefix folder)
  add_custom_target(${group})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    modelkeep_program(${group} ${prefix}_${stem} ${source})
    target_link_libraries(${prefix}_${stem} PRIVATE ${ARGN})
  endforeach()
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.cpp)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
modelkeep_compile_options(test_support)
modelkeep_compile_by_folder(test_support)
target_include_directories(test_support PUBLIC tests)
# Before release 2.34, glibc keeps its timers in librt.
target_link_libraries(test_support PUBLIC modelkeep modelkeep_internals GTest::gmock rt)
# Test code compiles several times faster unoptimised; the library under test stays as it ships.
if(NOT MODELKEEP_FUZZ)
  target_compile_options(test_support PUBLIC -O0)
endif()
set_property(SOURCE tests/support/files.cpp PROPERTY COMPILE_DEFINITIONS MODELKEEP_ROOT="${PROJECT_SOURCE_DIR}")

# The *_test.cpp files of tests/A/B become the program test_A_B.
add_custom_target(tests)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/*_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH folder)
  string(REPLACE / _ name test_${folder})
  if(NOT TARGET ${name})
    modelkeep_program(tests ${name})
    target_link_libraries(${name} PRIVATE test_support GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 ${MODELKEEP_TEST_OPTIONS})
  endif()
  target_sources(${name} PRIVATE tests/${source})
  modelkeep_compile_by_folder(${name})
endforeach()

target_link_libraries(test_c PRIVATE modelkeep_c)

include(cmake/fuzz.cmake)

modelkeep_programs(examples example examples Eigen3::Eigen)
modelkeep_programs(benchmarks bench bench modelkeep_internals)
modelkeep_programs(interop interop tests/interop modelkeep_internals)
target_link_libraries(bench_c_row PRIVATE modelkeep_c)
