# What goes into the wheel besides the Python sources.
option(MODELKEEP_BUNDLE "Copy the system's libraries into the wheel. Turn it off to leave that to auditwheel" ON)

file(GLOB nanobind_terms ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_terms} RENAME nanobind.txt DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)

if(NOT MODELKEEP_BUNDLE)
  install(TARGETS modelkeep_python DESTINATION modelkeep COMPONENT wheel)
  install(TARGETS modelkeep_command DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  return()
endif()

# Installs a binary, and into `libraries` the shared libraries it needs, apart from the C and C++ runtimes.
function(install_with_libraries target destination libraries search_path)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${search_path})
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET ${target}_needs DESTINATION ${destination} COMPONENT wheel)
  install(RUNTIME_DEPENDENCY_SET ${target}_needs
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.]so"
    DESTINATION ${libraries} COMPONENT wheel)
endfunction()

install_with_libraries(modelkeep_python modelkeep modelkeep/lib $ORIGIN/lib)
# The way from the scripts folder to the package differs between installs, so the command has its own copies.
install_with_libraries(modelkeep_command
  ${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR}/lib/modelkeep $ORIGIN/../lib/modelkeep)

# The terms of the code that the wheel carries.
foreach(name cli11 deflate eigen3 fmt hwy minizip pcre2 simdjson utf8proc xxhash)
  install(FILES /usr/share/doc/lib${name}-dev/copyright RENAME ${name}.txt OPTIONAL
    DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endforeach()
install(FILES /usr/share/doc/zlib1g-dev/copyright RENAME zlib.txt OPTIONAL
  DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
