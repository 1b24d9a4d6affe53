# Every dependency comes from the system. A missing one stops here with its Debian package's name.
macro(modelkeep_find name debian_package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "modelkeep needs ${name}: install ${debian_package}")
  endif()
endmacro()

modelkeep_find(Threads libc6-dev)
modelkeep_find(PkgConfig pkg-config)
modelkeep_find(hwy libhwy-dev CONFIG)
modelkeep_find(Eigen3 libeigen3-dev 3.4 CONFIG)
modelkeep_find(simdjson libsimdjson-dev CONFIG)
modelkeep_find(fmt libfmt-dev CONFIG)
if(MODELKEEP_COMMAND)
  modelkeep_find(CLI11 libcli11-dev CONFIG)
endif()
pkg_check_modules(xxhash QUIET IMPORTED_TARGET libxxhash)
if(NOT xxhash_FOUND)
  message(FATAL_ERROR "modelkeep needs xxHash: install libxxhash-dev")
endif()
# minizip lists a zip archive, zlib decompresses its entries, and libdeflate has the faster CRC-32.
pkg_check_modules(zip_reading QUIET IMPORTED_TARGET minizip zlib libdeflate)
if(NOT zip_reading_FOUND)
  message(FATAL_ERROR "modelkeep needs minizip, zlib and libdeflate: install libminizip-dev, zlib1g-dev and libdeflate-dev")
endif()

# What code behind the public headers needs: the library itself, and the tests that look inside it.
add_library(modelkeep_internals INTERFACE)
target_include_directories(modelkeep_internals INTERFACE ${PROJECT_SOURCE_DIR}/src)
set(modelkeep_libraries Threads::Threads hwy::hwy simdjson::simdjson fmt::fmt PkgConfig::xxhash PkgConfig::zip_reading)
target_link_libraries(modelkeep_internals INTERFACE ${modelkeep_libraries} Eigen3::Eigen)
# SSSE3 adds nothing between the fallback and SSE4.
target_compile_definitions(modelkeep_internals INTERFACE HWY_DISABLED_TARGETS=HWY_SSSE3 EIGEN_DONT_PARALLELIZE)
