# libmodelkeep_c is always shared. Its soname never changes, since its ABI only grows.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(modelkeep_c SHARED ${sources})
add_library(modelkeep::c ALIAS modelkeep_c)
modelkeep_compile_options(modelkeep_c)
modelkeep_compile_by_folder(modelkeep_c)
target_compile_definitions(modelkeep_c PRIVATE MODELKEEP_VERSION="${PROJECT_VERSION}")
target_include_directories(modelkeep_c
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(modelkeep_c PRIVATE "$<BUILD_INTERFACE:modelkeep;fmt::fmt;PkgConfig::utf8proc>")
# The thread pool lives as long as the process, so dlclose must leave its code in place.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(modelkeep_c PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(modelkeep_c PROPERTIES
  EXPORT_NAME c SOVERSION 1 LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# With the build folder in PKG_CONFIG_PATH, programs can be built against the library where it lies.
block()
  set(pc_includedir ${PROJECT_SOURCE_DIR}/include)
  set(pc_libdir ${PROJECT_BINARY_DIR})
  set(pc_link_options " -Wl,-rpath,\${libdir}")
  configure_file(modelkeep_c.pc.in ${PROJECT_BINARY_DIR}/modelkeep_c-uninstalled.pc @ONLY)
endblock()
