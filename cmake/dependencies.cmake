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
# Asking find_package for 3.4 would turn down Eigen 5.
modelkeep_find(Eigen3 libeigen3-dev CONFIG)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "modelkeep needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()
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
pkg_check_modules(utf8proc QUIET IMPORTED_TARGET libutf8proc)
pkg_check_modules(pcre2 QUIET IMPORTED_TARGET libpcre2-8)
if(NOT utf8proc_FOUND OR NOT pcre2_FOUND)
  message(FATAL_ERROR "modelkeep needs utf8proc and PCRE2: install libutf8proc-dev and libpcre2-dev")
endif()
# Its pkg-config file defines a macro that is meant only for building utf8proc itself.
set_property(TARGET PkgConfig::utf8proc PROPERTY INTERFACE_COMPILE_OPTIONS "")

# What code behind the public headers needs: the library itself, and the tests that look inside it.
add_library(modelkeep_internals INTERFACE)
target_include_directories(modelkeep_internals INTERFACE ${PROJECT_SOURCE_DIR}/src)
set(modelkeep_libraries Threads::Threads hwy::hwy simdjson::simdjson fmt::fmt PkgConfig::xxhash PkgConfig::zip_reading)
list(APPEND modelkeep_libraries PkgConfig::utf8proc PkgConfig::pcre2)
target_link_libraries(modelkeep_internals INTERFACE ${modelkeep_libraries} Eigen3::Eigen)

# Highway compiles each kernel for every instruction set but these.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The kernels keep tiles of vectors in arrays, which needs a vector size that the compiler knows. SVE has none.
  set(unused_instruction_sets "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128")
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND hwy_VERSION VERSION_GREATER_EQUAL 1.0.4)
  # Later releases add four variants of AVX-512, whose extra instructions no kernel uses.
  set(unused_instruction_sets "~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_SSE2|HWY_EMU128|HWY_SCALAR)")
else()
  # SSSE3 adds nothing between the fallback and SSE4.
  set(unused_instruction_sets HWY_SSSE3)
endif()
target_compile_definitions(modelkeep_internals INTERFACE
  HWY_DISABLED_TARGETS=${unused_instruction_sets} EIGEN_DONT_PARALLELIZE)
