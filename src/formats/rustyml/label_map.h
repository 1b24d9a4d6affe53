#pragma once

#include "formats/rustyml/wire.h"

namespace modelkeep::rustyml {

/// KNN's `(HashMap<T, usize>, Vec<T>)`, which maps each label to its code and each code back to its label.
/// Its Value is a record of:
///   labels: the Vec. If T is not known, these are its varints as uint64, its bytes as uint8, or text.
///   order:  int64, the codes in the order of the map's entries.
///   type:   the name of T, or empty if the bytes leave it open.
///   could_be_option: present if T was taken to be text, but every label is also a valid `Option<u8>`.
WirePtr label_map();

}  // namespace modelkeep::rustyml
