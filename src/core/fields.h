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
#include <utility>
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

/// One value, which may be absent, with the path that names it in errors, such as "layers[2].strides[0]".
/// Each getter checks the value and throws InvalidInput if it is wrong, or if it is absent and there is no
/// `otherwise`. The value must outlive this.
class FieldValue {
 public:
  FieldValue(const Value* value, std::string path) : value_(value), path_(std::move(path)) {}

  /// Null if absent.
  [[nodiscard]] const Value* get() const { return value_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool given() const { return value_ != nullptr; }
  [[nodiscard]] bool is(ValueType type) const { return given() && value_->type() == type; }
  /// True for a rank-1 tensor of numbers too, which is what a std::vector becomes in a Record.
  [[nodiscard]] bool is_list() const;

  /// The value, which must be of `type`. `expected` describes that type to the user.
  [[nodiscard]] const Value& typed(ValueType type, std::string_view expected) const;
  [[nodiscard]] bool flag(std::optional<bool> otherwise = {}) const;
  /// Any double, NaN and infinity too.
  [[nodiscard]] double number() const;
  [[nodiscard]] double number(Range range, std::optional<double> otherwise = {}) const;
  /// An integer from `low` to `high`.
  [[nodiscard]] std::size_t count(std::size_t low, std::size_t high) const;
  /// Like `count`, for what people write by hand: it may be negative, and 2.0 stands for 2.
  [[nodiscard]] std::int64_t whole_number(std::int64_t low, std::int64_t high) const;
  /// The position of the text in `options`. Other text throws UnsupportedFormat.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> options) const;
  [[nodiscard]] std::size_t choice(std::initializer_list<std::string_view> options) const {
    return choice(std::span(options.begin(), options.size()));
  }

  /// The items of a value that `is_list`.
  [[nodiscard]] std::vector<FieldValue> items() const;
  /// A member of a record. It is absent if this is not a record.
  [[nodiscard]] FieldValue operator[](std::string_view name) const;

  [[noreturn]] void fail(std::string problem) const;
  /// Fails with "expected ..., found" and the value.
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  const Value* value_;
  std::string path_;
  /// Owns the value if it is an element of a tensor.
  std::shared_ptr<const List> elements_;
};

/// Reads a Record while checking it, and remembers which fields were read, so that `finish` can refuse the
/// others. A wrong field throws InvalidInput with its whole path. A null value counts as absent, and a
/// getter with no `otherwise` requires its field. The record must outlive this and whatever it returns.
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
  /// For reading inside a field, such as the items of its list. Here a null value counts as given.
  FieldValue operator[](std::string_view name);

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
  /// A nested record that the caller must `finish`. Unlike `record` it keeps no memory here, which matters
  /// where a file may have any number of them.
  [[nodiscard]] Fields detached_record(std::string_view name);
  /// A list of records, which this one's `finish` also checks.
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
  /// Fields are often read in their order, so the one after the last is tried before any search.
  std::size_t likely_next_ = 0;
  std::vector<std::unique_ptr<Fields>> children_;
};

}  // namespace modelkeep
