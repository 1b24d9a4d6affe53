#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "modelkeep/record.h"

/// The Rust types that the labels of a `KNN<T>` may have. A file does not say which it is, and the same bytes
/// mean different labels under different types. So labels are read in two steps: first as "stored labels",
/// which are the number or the text that stands in the file, and then as labels of a type.
namespace modelkeep::rustyml {

/// How postcard writes a label. `zigzag` is a varint that holds 0, -1, 1 as 0, 1, 2.
enum class LabelCoding : std::uint8_t { varint, zigzag, byte, text };

struct LabelType {
  /// As Rust spells it.
  std::string_view name;
  DType dtype;
  LabelCoding coding;
  /// Whether the type is an Option of the above. Its labels are text such as "None" and "Some(3)", and a
  /// stored None is a null Value.
  bool optional = false;

  [[nodiscard]] std::string full_name() const;
};

/// Takes a name such as "i32" or "Option<u8>", in any case. Throws UnsupportedFormat, listing the known
/// types, for another name.
[[nodiscard]] LabelType label_type_named(std::string_view name);
/// The type that labels of this dtype are written as, if there is one.
[[nodiscard]] std::optional<LabelType> label_type_for(DType dtype);

/// Why a stored label cannot be one of `type`, or empty if it can.
[[nodiscard]] std::string label_problem(const Value& stored, const LabelType& type);
/// The labels that these stored labels mean, none of which may have a `label_problem`.
[[nodiscard]] Tensor decode_labels(const List& stored, const LabelType& type);
/// The reverse, for labels that have the type's dtype.
[[nodiscard]] List encode_labels(const Tensor& labels, const LabelType& type);

/// Labels of the type from their own values: text, flags or integers. Throws StructureMismatch for a value
/// that the type cannot have.
[[nodiscard]] Tensor labels_of_type(const List& values, const LabelType& type);

}  // namespace modelkeep::rustyml
