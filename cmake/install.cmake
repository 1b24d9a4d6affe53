include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/modelkeep)

install(TARGETS modelkeep EXPORT modelkeep-targets)
install(DIRECTORY include/modelkeep TYPE INCLUDE)
install(EXPORT modelkeep-targets NAMESPACE modelkeep:: DESTINATION ${package_folder})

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
