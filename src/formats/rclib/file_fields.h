#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/function_ref.h"
#include "core/sizes.h"
#include "modelkeep/record.h"

// rclib is a C++ and Python library for reservoir computing. Its file is a fixed sequence of fields, with no
// names and no lengths to skip by.
//
// That sequence is written down once, in `describe_network`, as calls on the interface FieldIo. reader.cpp
// implements each call by reading a field into a Record, and writer.cpp by writing one from a Record. So the
// two directions cannot drift apart.
namespace modelkeep::rclib {

inline constexpr std::string_view magic = "RCLIBMDL";
inline constexpr std::uint32_t newest_version = 5;

enum class Scalar : std::uint8_t { flag, i32, u32, u64, f64 };

class FieldIo;

/// One type of reservoir or readout.
struct Component {
  std::string_view tag;           ///< Its name in a file.
  std::string_view type;          ///< Its `type` in a Record.
  std::uint32_t first_version;    ///< The format version that introduced it.
  void (*describe)(FieldIo& io);  ///< Lists its fields.
};

/// Moves the fields of one Record from or to a file. Each method moves the field called `name`.
class FieldIo {
 public:
  FieldIo() = default;
  FieldIo(const FieldIo&) = delete;
  FieldIo& operator=(const FieldIo&) = delete;
  virtual ~FieldIo() = default;

  virtual void scalar(std::string_view name, Scalar type) = 0;
  /// A text in the Record, and one byte in the file: the position of that text in `choices`.
  virtual void code(std::string_view name, std::span<const std::string_view> choices) = 0;
  /// Returns whether the file's version has a field that was introduced in `version`. An older file means the
  /// value `implied`, and so cannot be written for any other value.
  virtual bool stores(std::string_view name, std::uint32_t version, const Value& implied) = 0;
  /// Moves the flag that says whether an optional field is present, and returns it. Before `version` the
  /// field was required and had no flag.
  virtual bool follows(std::string_view name, std::uint32_t version) = 0;
  bool follows(std::string_view name) { return follows(name, 1); }

  /// A dense matrix of one row, which is a vector in the Record.
  virtual void row(std::string_view name) = 0;
  /// A dense matrix, which the file stores column by column. A reader insists on this number of `columns`.
  virtual void matrix(std::string_view name, std::size_t columns) = 0;
  void matrix(std::string_view name) { matrix(name, any_extent); }
  /// An i32 that is not kept in the Record, since it repeats the number of columns of `matrix`, a later
  /// field.
  virtual std::size_t column_count(std::string_view name, std::string_view matrix) = 0;
  virtual void sparse(std::string_view name) = 0;
  virtual void indices(std::string_view name) = 0;
  virtual void baselines(std::string_view name) = 0;

  virtual void record(std::string_view name, FunctionRef<void(FieldIo&)> describe) = 0;
  virtual void component(std::string_view name, std::span<const Component> kinds) = 0;
  virtual void components(std::string_view name, std::span<const Component> kinds) = 0;
};

/// Lists every field that follows the magic bytes and the version.
void describe_network(FieldIo& io);

}  // namespace modelkeep::rclib
