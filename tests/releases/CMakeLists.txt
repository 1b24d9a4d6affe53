# Builds the examples of a release, from the folder EXAMPLES, against an installed modelkeep.
cmake_minimum_required(VERSION 3.25)
project(released_examples LANGUAGES CXX)
find_package(modelkeep 0.1 REQUIRED)
find_package(Eigen3 REQUIRED CONFIG)

file(GLOB sources ${EXAMPLES}/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM stem)
  add_executable(example_${stem} ${source})
  target_link_libraries(example_${stem} PRIVATE modelkeep::modelkeep Eigen3::Eigen)
endforeach()
