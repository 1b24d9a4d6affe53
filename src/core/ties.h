#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/record_walk.h"
#include "modelkeep/record.h"

// A tie stands for a tensor that is stored elsewhere in the record; modelkeep/state.h makes and removes them.
// Its content is a list: how many records or lists to go outwards from the one that holds the tie, and then
// the names and positions that lead inwards to the tensor. Being relative, it stays right when the record
// that holds both ends is put inside another one.
namespace modelkeep {

inline constexpr std::string_view tie_tag = "modelkeep.tied";

[[nodiscard]] bool is_tie(const Value& value);

/// The tensor that a tie at the end of `trail` names. Throws InvalidInput if there is none.
[[nodiscard]] const Value& follow_tie(const Value& tie, Trail trail);

/// Throws InvalidInput unless every tie names a tensor. Returns whether there is any tie.
bool check_ties(const Record& fields);

/// For each tensor, the position of the first one that has its data pointer, dtype and shape. It sorts,
/// which for many tensors is faster than filling a MapByData.
[[nodiscard]] std::vector<std::size_t> first_with_same_data(const std::vector<const Tensor*>& tensors);

/// Hashes and compares tensors by which data they show, and not by their values.
struct SameData {
  std::size_t operator()(const Tensor* tensor) const;
  bool operator()(const Tensor* first, const Tensor* second) const;
};

template <class T>
using MapByData = std::unordered_map<const Tensor*, T, SameData, SameData>;

}  // namespace modelkeep
