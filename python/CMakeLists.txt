find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# A wheel that is built with wheel.py-api=cp312 uses only the stable ABI, and so serves every later Python.
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(modelkeep_python ${abi} NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
modelkeep_compile_options(modelkeep_python)
modelkeep_compile_by_folder(modelkeep_python)
target_compile_definitions(modelkeep_python PRIVATE MODELKEEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(modelkeep_python PRIVATE modelkeep Python::NumPy)
target_link_options(modelkeep_python PRIVATE LINKER:--exclude-libs,ALL)

set(package ${CMAKE_CURRENT_BINARY_DIR}/modelkeep)
set_target_properties(modelkeep_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  include(wheel.cmake)
else()
  # Links to the sources make this build folder an importable package, in which edits show at once.
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/modelkeep
    modelkeep/*.py* modelkeep/py.typed modelkeep/_importers)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/modelkeep/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
endif()
