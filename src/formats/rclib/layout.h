#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/function_ref.h"
#include "core/sizes.h"
#include "modelkeep/record.h"

namespace modelkeep::rclib {

inline constexpr std::string_view magic = "RCLIBMDL";
inline constexpr std::uint32_t newest_version = 5;

enum class Scalar : std::uint8_t { flag, i32, u32, u64, f64 };

class FieldIo;

/// A reservoir or a readout: its tag in a file, its `type` in a Record, and its fields.
struct Component {
  std::string_view tag;
  std::string_view type;
  std::uint32_t first_version;
  void (*describe)(FieldIo& io);
};

/// Moves the fields of one Record from a file or to one, so that a single list of them serves both ways.
class FieldIo {
 public:
  FieldIo() = default;
  FieldIo(const FieldIo&) = delete;
  FieldIo& operator=(const FieldIo&) = delete;
  virtual ~FieldIo() = default;

  virtual void scalar(std::string_view name, Scalar type) = 0;
  /// One byte: the position of the field's text in `choices`.
  virtual void code(std::string_view name, std::span<const std::string_view> choices) = 0;
  /// Whether this version stores a field that came with `version`. Where it does not, the field means
  /// `implied`.
  virtual bool stores(std::string_view name, std::uint32_t version, const Value& implied) = 0;
  /// A flag that says whether an optional field follows. Before `version` there is no flag, and it always
  /// does.
  virtual bool follows(std::string_view name, std::uint32_t version) = 0;
  bool follows(std::string_view name) { return follows(name, 1); }

  /// A dense matrix of one row, which is a vector in the Record.
  virtual void row(std::string_view name) = 0;
  virtual void matrix(std::string_view name, std::size_t columns) = 0;
  void matrix(std::string_view name) { matrix(name, any_extent); }
  /// An i32 that repeats the number of columns of a matrix further on.
  virtual std::size_t column_count(std::string_view name, std::string_view matrix) = 0;
  virtual void sparse(std::string_view name) = 0;
  virtual void indices(std::string_view name) = 0;
  virtual void baselines(std::string_view name) = 0;

  virtual void record(std::string_view name, FunctionRef<void(FieldIo&)> describe) = 0;
  virtual void component(std::string_view name, std::span<const Component> kinds) = 0;
  virtual void components(std::string_view name, std::span<const Component> kinds) = 0;
};

/// Everything after the magic and the version.
void describe_network(FieldIo& io);

}  // namespace modelkeep::rclib
