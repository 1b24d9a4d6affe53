#include "api/checkpoint_index.h"

#include <algorithm>
#include <cmath>

#include "api/checkpoint_folder.h"
#include "core/work_scope.h"
#include "io/paths.h"

namespace modelkeep {
namespace {

/// On average a save lists no more names than this.
constexpr std::size_t names_listed_per_save = 32;

std::filesystem::file_time_type modification_time(const std::filesystem::path& folder) {
  std::error_code unknown;
  return std::filesystem::last_write_time(folder, unknown);
}

}  // namespace

std::optional<MetricRank> metric_rank(const CheckpointFile& file, Best best) {
  if (!file.metric || std::isnan(*file.metric)) return std::nullopt;
  return MetricRank(best == Best::lowest ? *file.metric : -*file.metric, file.step);
}

CheckpointIndex::CheckpointIndex(std::filesystem::path folder, const CheckpointOptions& options)
    : folder_(std::move(folder)),
      best_end_(options.best),
      latest_(options.keep_last),
      best_(options.keep_best),
      time_after_save_(modification_time(folder_)) {
  list_folder();
}

void CheckpointIndex::before_save() {
  ++saves_since_listing_;
  // A folder at a URL has no modification time.
  if (is_url(folder_) || modification_time(folder_) != time_after_save_) changed_by_others_ = true;
}

void CheckpointIndex::after_save() { time_after_save_ = modification_time(folder_); }

void CheckpointIndex::record_verified(const CheckpointFile& file) {
  forget(file.step);
  add({file, true});
}

void CheckpointIndex::add(const Entry& entry) {
  const CheckpointFile& file = entry.file;
  entries_.emplace(file.step, entry);
  if (!file.problem.empty()) return;
  if (!entry.verified) maybe_unverified_.insert(file.step);
  if (const auto displaced = latest_.insert(file.step)) maybe_surplus_.insert(*displaced);
  if (const auto rank = metric_rank(file, best_end_)) {
    if (const auto displaced = best_.insert(*rank)) maybe_surplus_.insert(displaced->second);
  }
}

void CheckpointIndex::forget(std::uint64_t step) {
  const auto entry = entries_.extract(step);
  if (entry.empty()) return;
  maybe_surplus_.erase(step);
  maybe_unverified_.erase(step);
  if (const auto promoted = latest_.erase(step)) maybe_unverified_.insert(*promoted);
  if (const auto rank = metric_rank(entry.mapped().file, best_end_)) {
    if (const auto promoted = best_.erase(*rank)) maybe_unverified_.insert(promoted->second);
  }
}

void CheckpointIndex::list_folder() {
  const std::vector<std::uint64_t> steps = find_steps(folder_);
  std::vector<std::uint64_t> gone;
  for (const auto& [step, entry] : entries_) {
    if (!std::ranges::binary_search(steps, step)) gone.push_back(step);
  }
  for (const std::uint64_t step : gone) forget(step);
  for (const std::uint64_t step : steps) {
    if (entries_.contains(step)) continue;
    check_cancelled();
    CheckpointFile file{checkpoint_path(folder_, step), step};
    read_metric(file);
    add({file, false});
  }
  saves_since_listing_ = 0;
  changed_by_others_ = false;
}

void CheckpointIndex::list_folder_if_due() {
  if (saves_since_listing_ * names_listed_per_save >= entries_.size()) list_folder();
}

void CheckpointIndex::verify(std::uint64_t step) {
  if (entries_.at(step).verified) return;
  CheckpointFile file = entries_.at(step).file;
  verify_checkpoint(file);
  record_verified(file);
}

bool CheckpointIndex::is_kept(std::uint64_t step) const {
  const auto rank = metric_rank(entries_.at(step).file, best_end_);
  return latest_.leads(step) || (rank && best_.leads(*rank));
}

bool CheckpointIndex::has_surplus(std::uint64_t just_saved) {
  std::erase_if(maybe_surplus_, [this](std::uint64_t step) { return is_kept(step); });
  return maybe_surplus_.size() > maybe_surplus_.count(just_saved);
}

std::optional<CheckpointFile> CheckpointIndex::best() {
  list_folder_if_due();
  const std::optional<MetricRank> rank = best_.first();
  return rank ? std::optional(entries_.at(rank->second).file) : std::nullopt;
}

std::optional<std::uint64_t> CheckpointIndex::resumed_instead_of(std::uint64_t step) {
  for (auto highest = latest_.first(); highest && *highest > step; highest = latest_.first()) {
    if (entries_.at(*highest).verified) return highest;
    verify(*highest);
  }
  return std::nullopt;
}

std::vector<std::filesystem::path> CheckpointIndex::take_surplus(std::uint64_t just_saved) {
  list_folder_if_due();
  if (changed_by_others_ && has_surplus(just_saved)) list_folder();
  if (!has_surplus(just_saved)) return {};

  // A damaged file must not take the place of a sound one, so all that are kept are verified first.
  while (!maybe_unverified_.empty()) {
    const std::uint64_t step = *maybe_unverified_.begin();
    if (is_kept(step)) verify(step);
    maybe_unverified_.erase(step);
  }
  std::vector<std::filesystem::path> surplus;
  for (const std::uint64_t step : std::set(maybe_surplus_)) {
    if (step == just_saved || is_kept(step)) continue;
    surplus.push_back(entries_.at(step).file.path);
    forget(step);
  }
  return surplus;
}

}  // namespace modelkeep
