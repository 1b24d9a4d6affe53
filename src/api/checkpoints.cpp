#include "modelkeep/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <future>
#include <map>
#include <set>
#include <utility>

#include "api/checkpoint_folder.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/writer.h"
#include "io/atomic_file.h"
#include "io/file_system.h"
#include "io/writer_lock.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

using Files = std::vector<CheckpointFile>;
using Warnings = std::vector<std::string>;

CheckpointOptions validated(CheckpointOptions options) {
  if (options.keep_last == 0) throw InvalidInput(expected_found("at least 1", "0"), {.field = "keep_last"});
  return options;
}

Files latest_first(Files files) {
  std::ranges::reverse(files);
  return files;
}

/// Only those that have a metric; `files` are by rising step, which breaks ties.
Files best_first(Files files, Best best) {
  std::erase_if(files, [](const CheckpointFile& file) { return !file.metric || std::isnan(*file.metric); });
  std::ranges::stable_sort(files, {}, [best](const CheckpointFile& file) {
    return best == Best::lowest ? file.metric.value() : -file.metric.value();
  });
  return files;
}

std::string complaint(const CheckpointFile& file) {
  return fmt::format("{}: {}", file.path.filename().string(), file.problem);
}

}  // namespace

class Checkpoints::Writer {
 public:
  Writer(const std::filesystem::path& folder, CheckpointOptions options)
      : options_(validated(std::move(options))), folder_(create_durably(folder)), lock_(folder_) {
    clear_leftovers(folder_);
  }

  [[nodiscard]] bool in_forked_child() const { return !lock_.held(); }
  [[nodiscard]] const WorkOptions& work() const { return options_.work; }

  void wait() {
    if (in_forked_child())
      throw InvalidInput("these checkpoints belong to the parent process", {.file = folder_.string()});
    if (!pending_.valid()) return;
    const WorkScope scope(options_.work);
    for (const std::string& warning : pending_.get()) warn(warning);
  }

  void save(const Model& state, const safetensors::Stamp& stamp) {
    wait();
    const WorkScope scope(options_.work);
    for (const std::string& warning : store(state, stamp)) warn(warning);
  }

  void save_async(const Model& state, const safetensors::Stamp& stamp) {
    wait();
    pending_ = std::async(std::launch::async, [this, stamp, captured = state]() mutable {
      // The state is let go as soon as it is saved, and callbacks stay with the caller's thread.
      const Model model = std::move(captured);
      const WorkOptions without_callbacks{.threads = options_.work.threads};
      const WorkScope scope(without_callbacks);
      return store(model, stamp);
    });
  }

  std::optional<Checkpoint> resume() {
    wait();
    return first_that_loads(latest_first(find_checkpoints(folder_)), {});
  }

  std::optional<Checkpoint> best() {
    wait();
    Files files = find_checkpoints(folder_);
    std::ranges::for_each(files, read_metric);
    // Any file whose metric cannot be read may have been the best.
    Files unreadable = files;
    std::erase_if(unreadable, [](const CheckpointFile& file) { return file.problem.empty(); });
    if (unreadable.size() < files.size() && best_first(files, options_.best).empty()) return std::nullopt;
    return first_that_loads(best_first(files, options_.best), std::move(unreadable));
  }

 private:
  std::optional<Checkpoint> first_that_loads(Files candidates, Files skipped) {
    const WorkScope scope(options_.work);
    for (CheckpointFile& file : candidates) {
      const std::optional<Model> state = load_checkpoint(file);
      known_[file.step] = {file, true};
      if (state) {
        for (const CheckpointFile& passed : skipped) warn("skipped " + complaint(passed));
        return Checkpoint{*state, file.step, file.metric, file.path, std::move(skipped)};
      }
      skipped.push_back(file);
    }
    if (skipped.empty()) return std::nullopt;
    std::vector<std::string> complaints;
    for (const CheckpointFile& file : skipped) complaints.push_back("(" + complaint(file) + ")");
    throw CorruptFile("no checkpoint verifies " + listing(complaints, "and"), {.file = folder_.string()});
  }

  /// The metric of the best checkpoint, if `replacement` is of its step and not as good.
  std::optional<double> best_metric_lost_to(const CheckpointFile& replacement) {
    if (options_.keep_best == 0) return std::nullopt;
    const Files ranking = best_first(usable_files(), options_.best);
    if (ranking.empty() || ranking.front().step != replacement.step) return std::nullopt;
    const CheckpointFile better = best_first({replacement, ranking.front()}, options_.best).front();
    return better.metric == replacement.metric ? std::nullopt : better.metric;
  }

  Warnings store(const Model& state, safetensors::Stamp stamp) {
    // A periodic or final save often follows the one that an evaluation made of the same step.
    if (!stamp.metric && stamp.step == last_saved_.step) stamp.metric = last_saved_.metric;
    const CheckpointFile file{checkpoint_path(folder_, stamp.step), stamp.step, stamp.metric};
    check_replaceable(folder_, stamp.step);
    std::error_code absent;
    const auto lost = std::filesystem::exists(file.path, absent) ? best_metric_lost_to(file) : std::nullopt;
    known_.erase(stamp.step);
    try {
      write_atomically(file.path, true, [&](ByteSink& sink) {
        safetensors::write_portable(state.kind(), state.fields(), stamp, sink);
      });
    } catch (Error& error) {
      name_file(error, file.path.string());
      throw;
    }
    known_[stamp.step] = {file, true};
    last_saved_ = stamp;
    Warnings warnings = remove_surplus(stamp.step);
    if (lost) {
      warnings.push_back(fmt::format("{}: saving step {} again replaced the best checkpoint, of metric {}",
                                     folder_.string(), stamp.step, *lost));
    }
    return warnings;
  }

  /// The checkpoints on disk that are ours and not known to be damaged.
  Files usable_files() {
    std::map<std::uint64_t, Known> present;
    Files usable;
    for (CheckpointFile& file : find_checkpoints(folder_)) {
      const auto known = known_.find(file.step);
      if (known == known_.end()) read_metric(file);
      const Known& entry = present[file.step] = known == known_.end() ? Known{file, false} : known->second;
      if (entry.file.problem.empty()) usable.push_back(entry.file);
    }
    known_ = std::move(present);
    return usable;
  }

  /// A damaged file must not take the place of a sound one, so each is verified before it first counts.
  void keep_first(const Files& ranking, std::size_t count, std::set<std::uint64_t>& kept) {
    for (const CheckpointFile& file : ranking) {
      if (count == 0) return;
      Known& known = known_.at(file.step);
      if (!known.verified) verify_checkpoint(known.file);
      known.verified = true;
      kept.insert(file.step);
      if (known.file.problem.empty()) --count;
    }
  }

  Warnings remove_surplus(std::uint64_t just_saved) {
    const Files files = usable_files();
    std::set<std::uint64_t> kept = {just_saved};
    keep_first(latest_first(files), options_.keep_last, kept);
    keep_first(best_first(files, options_.best), options_.keep_best, kept);

    Warnings warnings;
    for (const CheckpointFile& file : files) {
      if (!kept.contains(file.step) && file_system().remove(file.path) != 0) {
        warnings.push_back(
            IoError("cannot remove", {errno, std::generic_category()}, file.path.string()).what());
      }
    }
    if (const std::uint64_t highest = *kept.rbegin();
        highest > just_saved && known_.at(highest).file.problem.empty()) {
      warnings.push_back(fmt::format("{}: saved step {}, but resume will take the higher step {}",
                                     folder_.string(), just_saved, highest));
    }
    return warnings;
  }

  struct Known {
    CheckpointFile file;
    /// Whether `file.problem` covers the data too.
    bool verified = false;
  };

  CheckpointOptions options_;
  std::filesystem::path folder_;
  WriterLock lock_;
  std::map<std::uint64_t, Known> known_;
  safetensors::Stamp last_saved_;
  std::future<Warnings> pending_;
};

Checkpoints::Checkpoints(const std::filesystem::path& folder, CheckpointOptions options)
    : writer_(std::make_unique<Writer>(folder, std::move(options))) {}

Checkpoints::Checkpoints(Checkpoints&& other) noexcept = default;

Checkpoints& Checkpoints::operator=(Checkpoints&& other) noexcept {
  Checkpoints taken(std::move(other));
  writer_.swap(taken.writer_);
  return *this;
}

Checkpoints::~Checkpoints() {
  if (!writer_) return;
  if (writer_->in_forked_child()) {
    // Destroying it would wait for a thread that only the parent has.
    [[maybe_unused]] const Writer* const abandoned = writer_.release();
    return;
  }
  try {
    try {
      writer_->wait();
    } catch (const std::exception& error) {
      const WorkScope scope(writer_->work());
      warn(fmt::format("the last checkpoint was not saved: {}", error.what()));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the warning's callback threw, and a destructor cannot
  }
}

void Checkpoints::save(const Model& state, std::uint64_t step, std::optional<double> metric) {
  writer_->save(state, {step, metric});
}

void Checkpoints::save(const Record& state, std::uint64_t step, std::optional<double> metric) {
  save(Model("record", state), step, metric);
}

void Checkpoints::save_async(const Model& state, std::uint64_t step, std::optional<double> metric) {
  writer_->save_async(state, {step, metric});
}

void Checkpoints::save_async(const Record& state, std::uint64_t step, std::optional<double> metric) {
  save_async(Model("record", state), step, metric);
}

void Checkpoints::wait() { writer_->wait(); }
std::optional<Checkpoint> Checkpoints::resume() { return writer_->resume(); }
std::optional<Checkpoint> Checkpoints::best() { return writer_->best(); }

}  // namespace modelkeep
