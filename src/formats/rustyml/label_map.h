#pragma once

#include <string_view>

#include "formats/rustyml/wire.h"

namespace modelkeep::rustyml {

/// KNN's `(HashMap<T, usize>, Vec<T>)`, as a record of:
///   labels: the Vec. With no known T, its varints as uint64, or its bytes as uint8.
///   order:  int64, the codes in the order of the map's entries.
///   type:   T, or empty if the bytes leave it open.
WirePtr label_map();

/// The spelling of a Rust type that labels may have, given in any case. Throws UnsupportedFormat for others.
[[nodiscard]] std::string_view label_type_named(std::string_view name);

/// The Rust type for labels of this dtype, or empty if there is none.
[[nodiscard]] std::string_view label_type_for(DType dtype);

}  // namespace modelkeep::rustyml
