# A user's project: it takes modelkeep from an install, or from a source tree if MODELKEEP_SOURCE is set.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(MODELKEEP_SOURCE)
  add_subdirectory(${MODELKEEP_SOURCE} modelkeep EXCLUDE_FROM_ALL)
else()
  find_package(modelkeep 0.1 REQUIRED)
endif()

add_executable(forecast forecast.cpp)
target_link_libraries(forecast PRIVATE modelkeep::modelkeep)
