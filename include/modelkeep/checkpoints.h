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

/// Whether a lower metric is better, as for a loss, or a higher one, as for an accuracy.
enum class Best : std::uint8_t { lowest, highest };

/// Which checkpoints a folder keeps. One that is neither among the last nor among the best is removed.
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
  /// Newer (or, for `best`, better) checkpoints that were passed over because they are damaged.
  std::vector<CheckpointFile> skipped = {};
};

/// Keeps the states of a training run in a folder, one portable file for each step, and finds the one to
/// resume from. After a crash or a power cut, every save that had returned is whole.
///
///     Checkpoints checkpoints("run", {.keep_last = 2});
///     if (const auto latest = checkpoints.resume()) restore(latest->state.fields());
///     checkpoints.save(Record{{"weights", weights}}, step, loss);
///
/// A folder has one writer at a time. Use the object from one thread at a time, and not in a forked child.
/// Every call first waits for a pending `save_async`, and throws its error if it failed.
class MODELKEEP_API Checkpoints {
 public:
  /// Creates the folder if need be, locks it, and clears what killed saves left.
  /// Throws IoError if another writer has it. The lock ends with this object or with its process.
  explicit Checkpoints(const std::filesystem::path& folder, CheckpointOptions options = {});
  Checkpoints(Checkpoints&& other) noexcept;
  Checkpoints& operator=(Checkpoints&& other) noexcept;
  /// Finishes a pending save. A destructor cannot throw, so a failure is only a warning: call `wait` first.
  ~Checkpoints();

  /// Saves durably, replacing a checkpoint of the same step, and only then removes those no longer kept.
  void save(const Model& state, std::uint64_t step, std::optional<double> metric = {});
  void save(const Record& state, std::uint64_t step, std::optional<double> metric = {});
  /// The same on a thread of its own. It returns once the state is captured, which copies no tensor.
  void save_async(const Model& state, std::uint64_t step, std::optional<double> metric = {});
  void save_async(const Record& state, std::uint64_t step, std::optional<double> metric = {});
  /// Returns when the pending save is durable, or throws its error. If the wait is cancelled, the save goes
  /// on.
  void wait();

  /// Reads the highest step whose checksums are right, or returns nothing if the folder has no checkpoint.
  /// Throws CorruptFile if it has some and all are damaged.
  [[nodiscard]] std::optional<Checkpoint> resume();
  /// The same for the best metric; nothing if no checkpoint has one.
  [[nodiscard]] std::optional<Checkpoint> best();

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

/// The checkpoints in `folder` by rising step, each read whole to check it. It takes no lock and changes
/// nothing, so it may be called while a run is writing the folder. Throws IoError if that cannot be listed.
[[nodiscard]] MODELKEEP_API std::vector<CheckpointFile> list_checkpoints(const std::filesystem::path& folder,
                                                                         const WorkOptions& work = {});

}  // namespace modelkeep
