#pragma once

#include <string_view>

#include "modelkeep/record.h"

// What the library knows of the tags with which a Python program's state is stored; docs/formats/portable.md
// lists them all. These functions look at the tree of fields and never at a tensor's data, so they also work
// on an outline, whose tensors are stand-ins.
namespace modelkeep::saved_state {

/// The tags of an OrderedDict, and of a record that stands for a dict whose keys are integers.
inline constexpr std::string_view ordered_tag = "python.ordered";
inline constexpr std::string_view int_keys_tag = "python.int_keys";

/// Facts about a record that are none of its entries. They are stored as its last field, under a tag.
struct Attributes {
  /// Tensors come back in Python as PyTorch's, except inside a tag that starts with "numpy.".
  bool torch_arrays = false;
  /// The outermost dict was an OrderedDict. Any other has a tag to say so.
  bool ordered = false;
  /// The `_metadata` of a state_dict, in the form that any Python value has.
  const Value* metadata = nullptr;
};

/// Adds the field of attributes to a record that has all its entries. Adds nothing for `ordered` alone.
void set_attributes(Record& record, const Attributes& attributes);

[[nodiscard]] bool holds_torch_tensors(const Record& fields);

/// The values alone, for comparing states and for programs that know nothing of tags. Ties are replaced by
/// their tensors. Attributes are left out, and so are tags that only name a Python class or a layout in
/// memory. A dict that release 0.1 stored as a list of pairs gets the form that it would have today.
[[nodiscard]] Record plain_fields(const Record& fields);

/// The tensor with a dotted path, or the one to which that path is tied; null if there is none. Failing that,
/// the tensor that release 0.1 would have given this name, such as "model.0.1" for a dict's first value.
[[nodiscard]] const Value* find_tensor(const Record& fields, std::string_view name);

/// The fields for people to read: a tie shows its tensor's dotted path, and a `_metadata` only its size.
[[nodiscard]] Record shown_fields(const Record& fields);

}  // namespace modelkeep::saved_state
