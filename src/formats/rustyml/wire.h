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

/// RustyML saves its Rust structs in postcard, a binary encoding with no names or types in it (postcard.h).
/// So the reader must already know each member's type, and a Wire stands for one such type: it reads the
/// bytes into a Value, checks that Value and writes it back. saved_type.h lists a struct's members as Wires.
///
/// Wires nest as the Rust types do, so `Option<Array1<f64>>` is `option(doubles("p"))`. Arrays name their
/// axes with letters, and all the axes of a struct that share a letter must be equally long. The checks do
/// more than find damage: a file does not say which struct it holds, so recognition.cpp tries each in turn,
/// and the checks are what rule out the wrong ones.
namespace modelkeep::rustyml {

/// The state of one attempt to read a file as one type.
struct Attempt {
  ByteReader in;
  /// The owner of the bytes, if they may be shared. An array that makes up most of them is then not copied.
  std::shared_ptr<const void> owner = {};
  /// The T of `KNN<T>`, if the caller stated it.
  std::string_view label_type = {};
  /// Whether to refuse settings that are allowed but that nobody would choose, such as a rate of 1e-310. This
  /// is set for a very short file of no stated type, where stray bytes could otherwise pass for a model.
  bool distrusts_odd_settings = false;
  /// Set if an array has a valid header but runs past the end of the bytes: the offset of its first element.
  /// A large file is first tried on its first bytes alone, and then loaded so that this offset is aligned.
  std::optional<std::size_t> cut_array = {};
};

/// The sizes that a struct's members share, by letter: 'p' for features, 'K' for classes and so on.
using Extents = std::map<char, std::uint64_t>;

class Wire {
 public:
  Wire() = default;
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  /// Here and in `write`, `name` is the member's name, and serves only in errors.
  virtual Value read(Attempt& attempt, std::string_view name) const = 0;
  /// Gives a value from a JSON file the types that `read` would have given it.
  [[nodiscard]] virtual Value from_json(const Value& value) const { return value; }
  /// Runs after reading and before writing. The caller adds the member's name to the Error that it throws.
  virtual void check(const Value& /*value*/, Extents& /*extents*/) const {}
  virtual void write(ByteWriter& out, std::string_view name, const Value& value) const = 0;
};

using WirePtr = std::shared_ptr<const Wire>;

/// A field of an enum's variant.
struct Part {
  std::string_view name;
  WirePtr wire;
};

/// A variant of an enum. A single part with no name is Rust's `Name(value)`.
struct Variant {
  std::string_view name;
  std::vector<Part> parts = {};
};

/// A `bool`.
WirePtr flag();
/// A `usize` or `u64`. If `extent` is an axis letter, the count must equal the length of that axis.
WirePtr count(std::uint64_t min = 0, char extent = 0);
WirePtr count_up_to(std::uint64_t largest);
/// An `f64`, which may be NaN or infinite.
WirePtr any_number();
/// An `f64` within the range.
WirePtr number(Range range);
/// `(f64, f64)` in rising order, as a list.
WirePtr interval(Range range);
/// An `Option`, whose None is a null Value.
WirePtr option(WirePtr wire);
/// A count that is 0 until the model is fitted. That 0 is a null Value.
WirePtr count_or_zero();
/// An enum. Its Value is spelled as Rust's serde library spells it in JSON:
/// `"Auto"`, `{"L2": 0.5}` or `{"RBF": {"gamma": "Scale"}}`.
WirePtr choice(std::vector<Variant> variants);

/// An f64 array with a letter for each axis.
WirePtr doubles(std::string_view axes);

enum class Integers : std::uint8_t { usize, isize, i32 };
/// A rank-1 array. It reads as int64, or as int32 for `i32`, and writes any whole numbers in range.
WirePtr integers(Integers type, char axis);
/// `Vec<usize>`, as uint64.
WirePtr count_list();

// These three take apart and make the Value of a `choice`.
[[nodiscard]] std::string_view variant_name(const Value& value);
/// What a variant holds: its value, or the Record of its parts.
[[nodiscard]] const Value& variant_content(const Value& value);
[[nodiscard]] Value make_variant(std::string_view name, Value content);

/// Notes that the axis `letter` has this size. Throws InvalidInput if an earlier member gave it another.
void bind_extent(Extents& extents, char letter, std::uint64_t size);

/// The tensor as int64. Throws StructureMismatch for text, and for a number that is not whole or not in
/// range.
[[nodiscard]] Tensor whole_numbers(const Tensor& tensor);

}  // namespace modelkeep::rustyml
