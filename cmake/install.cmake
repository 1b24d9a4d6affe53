include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/modelkeep)

install(TARGETS modelkeep EXPORT modelkeep-targets)
install(DIRECTORY include/modelkeep TYPE INCLUDE)
install(EXPORT modelkeep-targets NAMESPACE modelkeep:: DESTINATION ${package_folder})

# The C library has an export of its own, so that a project in C needs none of the C++ library's dependencies.
if(BUILD_SHARED_LIBS)
  set_target_properties(modelkeep_c PROPERTIES INSTALL_RPATH $ORIGIN)
endif()
install(TARGETS modelkeep_c EXPORT modelkeep-c-targets)
install(EXPORT modelkeep-c-targets NAMESPACE modelkeep:: DESTINATION ${package_folder})

# Its pkg-config file finds the folders from its own place, so an installed tree can be moved.
block()
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  set(pc_includedir "\${pcfiledir}/${to_headers}")
  set(pc_libdir "\${pcfiledir}/..")
  set(pc_link_options "")
  configure_file(c/modelkeep_c.pc.in c/modelkeep_c.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/c/modelkeep_c.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endblock()

configure_package_config_file(cmake/modelkeep-config.cmake.in modelkeep-config.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(modelkeep-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/modelkeep-config.cmake ${PROJECT_BINARY_DIR}/modelkeep-config-version.cmake
  DESTINATION ${package_folder})

if(MODELKEEP_COMMAND)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(modelkeep_command PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
  endif()
  install(TARGETS modelkeep_command)
endif()
