#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/sizes.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// The numbers that a field may hold. NaN is in no range.
struct Range {
  double low = std::numeric_limits<double>::lowest();
  double high = std::numeric_limits<double>::max();
  bool open_low = false;
  bool open_high = false;

  static constexpr Range finite() { return {}; }
  static constexpr Range at_least(double low) { return {.low = low}; }
  static constexpr Range above(double low) { return {.low = low, .open_low = true}; }

  [[nodiscard]] constexpr bool contains(double value) const {
    return (open_low ? value > low : value >= low) && (open_high ? value < high : value <= high);
  }
  /// Such as "a number in (0, 1]".
  [[nodiscard]] std::string text() const;
};

/// Reads a Record while checking it. A wrong field throws InvalidInput with its whole path, and `finish`
/// refuses the fields that nobody asked for. A null value counts as absent; a getter with no
/// `otherwise` requires its field. The record must outlive this and whatever it returns.
class Fields {
 public:
  explicit Fields(const Record& record, std::string path = {});
  explicit Fields(Record&&, std::string = {}) = delete;

  [[nodiscard]] const Record& source() const { return *record_; }
  [[nodiscard]] std::string path_of(std::string_view name) const;

  /// Null if absent. Like every getter, it marks the field as known.
  const Value* find(std::string_view name);
  bool has(std::string_view name) { return find(name) != nullptr; }
  const Value& at(std::string_view name);

  bool flag(std::string_view name, std::optional<bool> otherwise = {});
  /// Any double, NaN and infinity too.
  double number(std::string_view name, std::optional<double> otherwise = {});
  double number(std::string_view name, Range range, std::optional<double> otherwise = {});
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> otherwise = {});
  /// A whole number from `low` to `high`.
  std::size_t count(std::string_view name, std::size_t low = 0, std::size_t high = any_extent,
                    std::optional<std::size_t> otherwise = {});
  std::string_view text(std::string_view name, std::optional<std::string_view> otherwise = {});

  /// The position of the field's text in `options`. Other text throws UnsupportedFormat.
  std::size_t choice(std::string_view name, std::span<const std::string_view> options,
                     std::optional<std::size_t> otherwise = {});
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> options,
                     std::optional<std::size_t> otherwise = {}) {
    return choice(name, std::span(options.begin(), options.size()), otherwise);
  }

  /// `any_extent` in `shape` matches every extent.
  const Tensor& tensor(std::string_view name, DType dtype, const Shape& shape);
  /// Of any dtype and shape.
  const Tensor& tensor(std::string_view name);
  /// Null if absent.
  const Tensor* optional_tensor(std::string_view name, DType dtype, const Shape& shape);

  const List& list(std::string_view name);
  /// A nested record, which this one's `finish` also checks.
  Fields& record(std::string_view name);
  /// For records that a file may have any number of: it is not kept, so the caller must `finish` it.
  [[nodiscard]] Fields passing_record(std::string_view name);
  /// A list of records, likewise.
  std::vector<Fields*> records(std::string_view name);

  [[noreturn]] void fail(std::string_view name, std::string problem) const;
  /// "expected ..., found" the field's value.
  [[noreturn]] void refuse(std::string_view name, std::string_view expected) const;

  /// For a record whose names are the user's own.
  void allow_all();
  /// Throws UnsupportedFormat for the first field that was never read.
  void finish() const;

 private:
  const Value& typed(std::string_view name, ValueType type, std::string_view expected);
  Fields& child(const Value& value, std::string_view name);

  const Record* record_;
  std::string path_;
  std::vector<bool> known_;
  std::vector<std::unique_ptr<Fields>> children_;
};

}  // namespace modelkeep
