cmake_minimum_required(VERSION 3.25)
project(modelkeep VERSION 0.1.0 LANGUAGES CXX)

option(MODELKEEP_COMMAND "Build the modelkeep command" ON)
option(MODELKEEP_DEVELOP "Define the tests, examples, benchmarks and interop programs" OFF)
option(MODELKEEP_PYTHON "Build the Python extension" OFF)
option(MODELKEEP_UNITY "Compile each folder as one unit, which makes a full build faster" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(modelkeep ${library_sources})
add_library(modelkeep::modelkeep ALIAS modelkeep)
modelkeep_compile_options(modelkeep)
modelkeep_compile_by_folder(modelkeep)
target_compile_features(modelkeep PUBLIC cxx_std_20)
target_include_directories(modelkeep
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(modelkeep PRIVATE
  $<BUILD_INTERFACE:modelkeep_internals> "$<INSTALL_INTERFACE:${modelkeep_libraries}>")
set_target_properties(modelkeep PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON DEFINE_SYMBOL ""
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
  target_link_options(modelkeep PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

if(MODELKEEP_COMMAND)
  file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
  add_executable(modelkeep_command ${command_sources})
  modelkeep_compile_options(modelkeep_command)
  modelkeep_compile_by_folder(modelkeep_command)
  target_compile_definitions(modelkeep_command PRIVATE MODELKEEP_VERSION="${PROJECT_VERSION}")
  target_link_libraries(modelkeep_command PRIVATE modelkeep fmt::fmt CLI11::CLI11)
  set_target_properties(modelkeep_command PROPERTIES OUTPUT_NAME modelkeep)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(MODELKEEP_PYTHON)
  add_subdirectory(python)
endif()
if(MODELKEEP_DEVELOP)
  include(cmake/develop.cmake)
endif()
