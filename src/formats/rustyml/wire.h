#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "io/byte_reader.h"
#include "io/byte_writer.h"
#include "modelkeep/record.h"

/// Rust's types as postcard stores them, each with the Value that stands for it.
namespace modelkeep::rustyml {

/// One attempt to read a file.
struct Reading {
  ByteReader in;
  /// If set, it owns the bytes, and an array that makes up most of them is not copied.
  std::shared_ptr<const void> owner = {};
  /// The T of `KNN<T>`, if the caller stated it.
  std::string_view label_type = {};
  /// Whether to refuse settings that are allowed but that nobody would choose, such as a rate of 1e-310.
  bool distrusts_odd_settings = false;
  /// Where the elements start of an array whose header is sound but which runs past the end.
  std::optional<std::size_t> cut_array = {};
};

/// The sizes that a layout's members share, by letter: 'p' for features, 'K' for classes and so on.
using Extents = std::map<char, std::uint64_t>;

class Wire {
 public:
  Wire() = default;
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  virtual Value read(Reading& reading, std::string_view name) const = 0;
  /// Runs after reading and before writing. Throws an Error that has no place yet.
  virtual void check(const Value& /*value*/, Extents& /*extents*/) const {}
  virtual void write(ByteWriter& out, std::string_view name, const Value& value) const = 0;
};

using WirePtr = std::shared_ptr<const Wire>;

struct Part {
  std::string_view name;
  WirePtr wire;
};

/// A variant of an enum. A single part with no name is Rust's `Name(value)`.
struct Variant {
  std::string_view name;
  std::vector<Part> parts = {};
};

WirePtr flag();
/// A `usize` or `u64`. With a letter, it must equal that extent.
WirePtr count(std::uint64_t least = 0, char extent = 0);
WirePtr count_up_to(std::uint64_t largest);
WirePtr any_number();
WirePtr number(Range range);
/// `(f64, f64)` in rising order, as a list.
WirePtr interval(Range range);
/// None is null.
WirePtr option(WirePtr wire);
/// A count that is 0 until fitting, when it is null.
WirePtr count_or_zero();
/// Spelled as serde's JSON spells it: `"Auto"`, `{"L2": 0.5}` or `{"RBF": {"gamma": "Scale"}}`.
WirePtr choice(std::vector<Variant> variants);

/// An f64 array with a letter for each axis.
WirePtr doubles(std::string_view axes);

enum class Integers : std::uint8_t { usize, isize, i32 };
/// A rank-1 array. It reads as int64, or as int32 for `i32`, and writes any whole numbers in range.
WirePtr integers(Integers type, char axis);
/// `Vec<usize>`, as uint64.
WirePtr count_list();

[[nodiscard]] std::string_view variant_name(const Value& value);
/// What a variant holds: its value, or the Record of its parts.
[[nodiscard]] const Value& variant_content(const Value& value);
[[nodiscard]] Value make_variant(std::string_view name, Value content);

/// Gives `letter` its size, or throws if it has another.
void bind_extent(Extents& extents, char letter, std::uint64_t size);

/// The tensor as int64. Throws StructureMismatch for text, and for a number that is not whole or not in
/// range.
[[nodiscard]] Tensor whole_numbers(const Tensor& tensor);

}  // namespace modelkeep::rustyml
