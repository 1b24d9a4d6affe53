#pragma once

#include "modelkeep/record.h"

/// Turns the nested nodes of a JSON file into the flat arrays that the wires of tree_wires.h give.
/// Both functions throw an Error that has no place.
namespace modelkeep::rustyml {

[[nodiscard]] Record flatten_decision_tree(const Value& root);
/// Takes both the nodes of 0.12 and the older ones, which are those of a decision tree.
[[nodiscard]] Record flatten_isolation_trees(const List& trees);

}  // namespace modelkeep::rustyml
