// The writer of a checkpoint folder. A save writes one portable file durably, and only then removes the files
// that CheckpointIndex finds are no longer kept. `save_async` does the same on a thread of its own. Every
// call first waits for that thread, so the writer's state is never used by two threads at once.

#include "modelkeep/checkpoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <set>
#include <utility>

#include "api/checkpoint_folder.h"
#include "api/checkpoint_index.h"
#include "core/error_place.h"
#include "core/signals.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "io/atomic_file.h"
#include "io/folders.h"
#include "io/paths.h"
#include "io/writer_lock.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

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

/// Leaves out those that have no metric.
Files best_first(Files files, Best best) {
  std::erase_if(files, [best](const CheckpointFile& file) { return !metric_rank(file, best); });
  std::ranges::sort(files, {}, [best](const CheckpointFile& file) { return metric_rank(file, best); });
  return files;
}

std::string complaint(const CheckpointFile& file) {
  return fmt::format("{}: {}", file.path.filename().string(), file.problem);
}

/// The first save of a process sets up static variables, simdjson's among them, each under a lock. If a
/// background thread held one while the program forked, the child could never take it. So the calling thread
/// makes a tiny save before there is any such thread.
void rehearse_saving() {
  const WorkOptions silent{.on_progress = [](std::uint64_t /*done*/, std::uint64_t /*total*/) {},
                           .should_stop = [] { return false; }};
  (void)save_to_bytes(Model("record", {{"array", Tensor(std::vector{0.0})}}), {.work = silent});
}

}  // namespace

class Checkpoints::Writer {
 public:
  Writer(const std::filesystem::path& folder, CheckpointOptions options)
      : options_(validated(std::move(options))),
        folder_(create_durably(folder)),
        lock_(folder_),
        index_(folder_, options_) {
    rehearse_saving();
    if (is_url(folder_)) return;
    clear_leftovers(folder_, lock_.excludes_others());
    if (lock_.excludes_others()) return;
    warn(fmt::format(
        "{}: this file system has no locks, so a second writer will not be refused, and two would "
        "remove each other's checkpoints",
        folder_.string()));
  }

  [[nodiscard]] bool in_forked_child() const { return !lock_.held(); }
  [[nodiscard]] const WorkOptions& work() const { return options_.work; }

  void wait() {
    if (in_forked_child())
      throw InvalidInput("these checkpoints belong to the parent process", {.file = folder_.string()});
    if (!pending_.valid()) return;
    const WorkScope scope(options_.work);
    while (pending_.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) check_cancelled();
    warn_of(pending_.get());
  }

  /// `wait`, whatever `should_stop` says.
  void finish() {
    if (pending_.valid()) pending_.wait();
    wait();
  }

  void save(const Model& state, const CheckpointInfo& checkpoint) {
    wait();
    const WorkScope scope(options_.work);
    warn_of(store(state, checkpoint));
  }

  void save_async(const Model& state, const CheckpointInfo& checkpoint) {
    wait();
    const SignalsBlocked inherited_by_new_thread;
    pending_ = std::async(std::launch::async, [this, checkpoint, captured = state]() mutable {
      // The state is let go as soon as it is saved, and callbacks stay with the caller's thread.
      const Model model = std::move(captured);
      const WorkOptions without_callbacks{.threads = options_.work.threads};
      const WorkScope scope(without_callbacks);
      return store(model, checkpoint);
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
      index_.record_verified(file);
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

  static void warn_of(const Warnings& warnings) {
    for (const std::string& warning : warnings) warn(warning);
  }

  /// The metric of the best checkpoint, if `replacement` is of its step and not as good.
  std::optional<double> best_metric_lost_to(const CheckpointFile& replacement) {
    const std::optional<CheckpointFile> best = index_.best();
    if (!best || best->step != replacement.step) return std::nullopt;
    const auto rank = metric_rank(replacement, options_.best);
    return rank && rank <= metric_rank(*best, options_.best) ? std::nullopt : best->metric;
  }

  /// Warnings are returned and not issued, because this may run on the background thread.
  Warnings store(const Model& state, CheckpointInfo checkpoint) {
    // A periodic or final save often follows the one that an evaluation made of the same step.
    if (!checkpoint.metric && checkpoint.step == last_saved_.step) checkpoint.metric = last_saved_.metric;
    const CheckpointFile file{checkpoint_path(folder_, checkpoint.step), checkpoint.step, checkpoint.metric};
    const bool replaces = check_replaceable(folder_, checkpoint.step);
    index_.before_save();
    const auto lost = replaces ? best_metric_lost_to(file) : std::nullopt;
    index_.forget(checkpoint.step);
    Warnings warnings;
    write(state, checkpoint, file.path, warnings);
    index_.record_verified(file);
    last_saved_ = checkpoint;
    try {
      remove_surplus(checkpoint.step, warnings);
      index_.after_save();
      if (const auto higher = index_.resumed_instead_of(checkpoint.step)) {
        warnings.push_back(fmt::format("{}: saved step {}, but resume will take the higher step {}",
                                       folder_.string(), checkpoint.step, *higher));
      }
    } catch (const IoError& error) {
      warnings.push_back(
          fmt::format("saved step {}, but removed no older one: {}", checkpoint.step, error.what()));
    }
    if (lost) {
      warnings.push_back(fmt::format("{}: saving step {} again replaced the best checkpoint, of metric {}",
                                     folder_.string(), checkpoint.step, *lost));
    }
    return warnings;
  }

  void write(const Model& state, const CheckpointInfo& checkpoint, const std::filesystem::path& path,
             Warnings& warnings) {
    // What the file system cannot do is the same at every save, so it is said once.
    const WorkOptions gathering{.on_warning = [&](std::string_view warning) {
      if (said_of_file_system_.emplace(warning).second) warnings.emplace_back(warning);
    }};
    const WorkScope scope(gathering);
    try {
      write_atomically(path, true, [&](ByteSink& sink) {
        safetensors_format().encode_contents(Contents(state, checkpoint), {}, sink);
      });
    } catch (Error& error) {
      name_file(error, path.string());
      throw;
    }
  }

  void remove_surplus(std::uint64_t just_saved, Warnings& warnings) {
    for (const std::filesystem::path& path : index_.take_surplus(just_saved)) {
      if (const std::error_code failure = remove_file(path))
        warnings.emplace_back(IoError("cannot remove", failure, path.string()).what());
    }
  }

  CheckpointOptions options_;
  std::filesystem::path folder_;
  WriterLock lock_;
  CheckpointIndex index_;
  CheckpointInfo last_saved_;
  std::set<std::string> said_of_file_system_;
  std::future<Warnings> pending_;
};

Checkpoints::Checkpoints(const std::filesystem::path& folder, CheckpointOptions options) {
  const WorkOptions work = options.work;
  const WorkScope scope(work);
  writer_ = std::make_unique<Writer>(folder, std::move(options));
}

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
      writer_->finish();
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
