#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/record.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// Which end of a metric is the good one.
enum class Best : std::uint8_t { lowest, highest };

struct CheckpointOptions {
  /// How many of the highest steps to keep; at least 1.
  std::size_t keep_last = 3;
  /// How many of the best metrics to keep as well. A NaN is never best, and a tie goes to the earlier step.
  std::size_t keep_best = 1;
  Best best = Best::lowest;
  WorkOptions work = {};
};

/// One checkpoint on disk.
struct CheckpointFile {
  std::filesystem::path path = {};
  std::uint64_t step = 0;
  std::optional<double> metric = {};
  /// Why it cannot be used; empty if it can.
  std::string problem = {};
};

/// A checkpoint that was read and verified.
struct Checkpoint {
  /// A saved Record comes back as `state.fields()`.
  Model state;
  std::uint64_t step = 0;
  std::optional<double> metric = {};
  std::filesystem::path path = {};
  /// Those that would have come first had they verified.
  std::vector<CheckpointFile> skipped = {};
};

/// The one writer of a folder of checkpoints (see docs/checkpoints.md). Use it from one thread at a time.
/// Every call first waits for a pending `save_async`, and throws its error if it failed.
class MODELKEEP_API Checkpoints {
 public:
  /// Creates the folder if need be, locks it, and clears what killed saves left.
  /// Throws IoError if another writer has it; the lock goes with this object or with its process.
  explicit Checkpoints(const std::filesystem::path& folder, CheckpointOptions options = {});
  Checkpoints(Checkpoints&& other) noexcept;
  Checkpoints& operator=(Checkpoints&& other) noexcept;
  /// Finishes a pending save. Its error can only be a warning here, so call `wait` first.
  ~Checkpoints();

  /// Saves durably, replacing a checkpoint of the same step, and only then removes those no longer kept.
  void save(const Model& state, std::uint64_t step, std::optional<double> metric = {});
  void save(const Record& state, std::uint64_t step, std::optional<double> metric = {});
  /// The same on a thread of its own. It returns once the state is captured, which copies no tensor.
  void save_async(const Model& state, std::uint64_t step, std::optional<double> metric = {});
  void save_async(const Record& state, std::uint64_t step, std::optional<double> metric = {});
  /// Returns when the pending save is durable, or throws its error.
  void wait();

  /// The highest step that verifies, or nothing if the folder has no checkpoint.
  /// Throws CorruptFile if it has some and none verifies.
  [[nodiscard]] std::optional<Checkpoint> resume();
  /// The same for the best metric; nothing if no checkpoint has one.
  [[nodiscard]] std::optional<Checkpoint> best();

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

/// The checkpoints in `folder` by rising step, each verified. Takes no lock and changes nothing.
[[nodiscard]] MODELKEEP_API std::vector<CheckpointFile> list_checkpoints(const std::filesystem::path& folder,
                                                                         const WorkOptions& work = {});

}  // namespace modelkeep
