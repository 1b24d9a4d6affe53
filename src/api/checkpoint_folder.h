#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "modelkeep/checkpoints.h"

/// The files of a checkpoint folder: how they are named, found and read. Nothing here remembers anything.
namespace modelkeep {

[[nodiscard]] std::filesystem::path checkpoint_path(const std::filesystem::path& folder, std::uint64_t step);

/// The steps of the files that are named as checkpoints, in rising order.
[[nodiscard]] std::vector<std::uint64_t> find_steps(const std::filesystem::path& folder);
/// The files that are named as checkpoints, by rising step. Nothing is read of them.
[[nodiscard]] std::vector<CheckpointFile> find_checkpoints(const std::filesystem::path& folder);

/// Removes the temporary files that killed saves left. Without the folder's lock a recent one may belong to a
/// save that is still running, and stays.
void clear_leftovers(const std::filesystem::path& folder, bool locked);

// The first reads only the header, the second checks every byte, and the third also keeps the model. Each
// sets the file's `metric`, or else its `problem`. They throw IoError if a URL's store does not answer.
void read_metric(CheckpointFile& file);
void verify_checkpoint(CheckpointFile& file);
[[nodiscard]] std::optional<Model> load_checkpoint(CheckpointFile& file);

/// Throws IoError if the step's name is taken by an undamaged file that is not that checkpoint, such as a
/// model that the user copied there. A save may replace only the checkpoint itself, or a damaged file.
/// Returns whether there is a file to replace.
[[nodiscard]] bool check_replaceable(const std::filesystem::path& folder, std::uint64_t step);

}  // namespace modelkeep
