#pragma once

#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/record.h"
#include "modelkeep/work.h"

// Helpers for a record of training state.
//
// A network may use one tensor under several names, as when its embedding is also its output layer. To store
// such a tensor once, a record keeps it under the first name and holds a *tie* under each of the others: a
// tagged value that says where the tensor is. Ties are saved and loaded like any other value. `load_tensor`,
// `diff` and the Python package follow them; to follow them in the fields of a loaded model, untie those:
//
//   const Record state = untie_tensors(load("llama.safetensors").fields());
//   const Tensor& output = state.at("lm_head.weight").tensor();
namespace modelkeep {

/// Replaces each tensor that has the data pointer, dtype and shape of an earlier one by a tie to that one.
/// Tensors that are merely equal, or overlap in part, stay as they are, and so do empty ones and text.
[[nodiscard]] MODELKEEP_API Record tie_tensors(Record fields);

/// Replaces each tie by the tensor that it names, whose data is shared and not copied. Throws InvalidInput if
/// a tie names no tensor, which cannot happen with the fields of a Model.
[[nodiscard]] MODELKEEP_API Record untie_tensors(Record fields);

/// Copies the numbers of all tensors, on several threads, into one block of memory that the result owns. Use
/// it on tensors that borrow memory which is about to change, as before `Checkpoints::save_async`. Tensors
/// that `tie_tensors` would tie share one copy.
[[nodiscard]] MODELKEEP_API Record copy_tensors(const Record& fields, const WorkOptions& work = {});
/// The same for a list of tensors, whose copies lie in the block in the order of the list.
[[nodiscard]] MODELKEEP_API std::vector<Tensor> copy_tensors(std::vector<Tensor> tensors,
                                                             const WorkOptions& work = {});

}  // namespace modelkeep
