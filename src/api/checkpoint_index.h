#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/leaders.h"
#include "modelkeep/checkpoints.h"

namespace modelkeep {

/// Sorts the better of two checkpoints first, by metric and then by step. A file has a rank unless its metric
/// is absent or NaN.
using MetricRank = std::pair<double, std::uint64_t>;
[[nodiscard]] std::optional<MetricRank> metric_rank(const CheckpointFile& file, Best best);

/// What a writer knows of its folder, and which checkpoints it must keep. It lives only in memory, and is
/// updated with each save, so that a save need not look at every file.
///
/// Users may add and delete files during a run. A small folder is therefore listed again at every save. A
/// large one is listed so seldom that the cost per save is the same, and also before anything is removed if
/// its modification time shows that someone else has changed it.
class CheckpointIndex {
 public:
  /// Lists the folder and reads the metric of each checkpoint.
  CheckpointIndex(std::filesystem::path folder, const CheckpointOptions& options);

  /// Call these around each save, so that the writer's own changes are not taken for someone else's.
  void before_save();
  void after_save();

  /// Records a file that was just written, or read whole, so that its `problem` is final.
  void record_verified(const CheckpointFile& file);
  void forget(std::uint64_t step);

  /// The checkpoint with the best metric, if the best is kept at all.
  [[nodiscard]] std::optional<CheckpointFile> best();
  /// The step that resuming would take, if it is higher than `step`.
  [[nodiscard]] std::optional<std::uint64_t> resumed_instead_of(std::uint64_t step);
  /// The files that need not be kept, which are forgotten. `just_saved` is never among them.
  [[nodiscard]] std::vector<std::filesystem::path> take_surplus(std::uint64_t just_saved);

 private:
  struct Entry {
    CheckpointFile file;
    /// False while only its header has been read.
    bool verified = false;
  };

  void add(const Entry& entry);
  void list_folder();
  void list_folder_if_due();
  void verify(std::uint64_t step);
  [[nodiscard]] bool is_kept(std::uint64_t step) const;
  [[nodiscard]] bool has_surplus(std::uint64_t just_saved);

  std::filesystem::path folder_;
  Best best_end_;
  /// Every checkpoint by step. Damaged ones are only here, so they are neither counted nor removed.
  std::map<std::uint64_t, Entry> entries_;
  Leaders<std::uint64_t, std::greater<>> latest_;
  Leaders<MetricRank> best_;
  /// Steps that may have stopped being kept, and steps that may be kept without having been verified.
  std::set<std::uint64_t> maybe_surplus_;
  std::set<std::uint64_t> maybe_unverified_;

  std::size_t saves_since_listing_ = 0;
  std::filesystem::file_time_type time_after_save_;
  bool changed_by_others_ = false;
};

}  // namespace modelkeep
