#include "api/checkpoint_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "api/open.h"
#include "core/work_scope.h"
#include "io/atomic_file.h"
#include "io/folders.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_start = "checkpoint-";

std::string name_of(std::uint64_t step) { return fmt::format("{}{:012}.safetensors", name_start, step); }

std::optional<std::uint64_t> step_of(std::string_view name) {
  if (!name.starts_with(name_start)) return std::nullopt;
  std::uint64_t step = 0;
  std::from_chars(name.data() + name_start.size(), name.data() + name.size(), step);
  return name == name_of(step) ? std::optional(step) : std::nullopt;
}

/// A store has no empty folders, so there a run without checkpoints has no folder.
std::vector<std::string> names_in_run(const fs::path& folder) {
  try {
    return names_in(folder);
  } catch (const IoError& error) {
    if (is_url(folder) && error.code() == std::errc::no_such_file_or_directory) return {};
    throw;
  }
}

/// Reads only the header. A file of another format counts as damaged.
std::optional<CheckpointInfo> checkpoint_in(const Source& source) {
  return safetensors_format().open(source, {})->facts().checkpoint;
}

/// A store that does not answer says nothing of the file. Resuming from an older one would lose good work.
bool is_outage(const Error& error, const fs::path& path) {
  const auto* failure = dynamic_cast<const IoError*>(&error);
  return failure != nullptr && is_url(path) && failure->code() != std::errc::no_such_file_or_directory;
}

/// Opens the file, checks that it is the checkpoint that its name says, and hands it to `read`.
void examine(CheckpointFile& file, FunctionRef<void(const Source&)> read) {
  try {
    const Source source = Source::open(file.path);
    const std::optional<CheckpointInfo> checkpoint = checkpoint_in(source);
    if (!checkpoint) throw StructureMismatch("not a checkpoint: it holds no step");
    if (checkpoint->step != file.step)
      throw StructureMismatch(fmt::format("its name is wrong: it holds step {}", checkpoint->step));
    file.metric = checkpoint->metric;
    read(source);
  } catch (const Cancelled&) {
    throw;
  } catch (Error& error) {
    if (is_outage(error, file.path)) throw;
    error.relocate({"", error.place().offset, error.place().field});
    file.problem = error.what();
  }
}

/// False if the file no longer exists.
bool verify_unless_gone(CheckpointFile& file) {
  check_cancelled();
  verify_checkpoint(file);
  return file.problem.empty() || is_name_taken(file.path);
}

/// A folder is not listed in one instant, so a listing can miss both a name that is added meanwhile and one
/// that is removed. An empty one is believed only if the folder did not change while it was made.
std::vector<CheckpointFile> find_checkpoints_beside_writer(const fs::path& folder) {
  constexpr int max_attempts = 20;
  for (int attempt = 1;; ++attempt) {
    std::error_code unknown;
    const auto before = fs::last_write_time(folder, unknown);
    std::vector<CheckpointFile> files = find_checkpoints(folder);
    // The clock behind that time may be too coarse to show a change, hence always a second look.
    const bool settled = attempt > 1 && fs::last_write_time(folder, unknown) == before;
    if (!files.empty() || settled || attempt == max_attempts) return files;
  }
}

}  // namespace

fs::path checkpoint_path(const fs::path& folder, std::uint64_t step) { return folder / name_of(step); }

std::vector<std::uint64_t> find_steps(const fs::path& folder) {
  std::vector<std::uint64_t> steps;
  for (const std::string& name : names_in_run(folder)) {
    if (const auto step = step_of(name)) steps.push_back(*step);
  }
  std::ranges::sort(steps);
  return steps;
}

std::vector<CheckpointFile> find_checkpoints(const fs::path& folder) {
  std::vector<CheckpointFile> files;
  for (const std::uint64_t step : find_steps(folder)) files.push_back({checkpoint_path(folder, step), step});
  return files;
}

void clear_leftovers(const fs::path& folder, bool locked) {
  const auto an_hour_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const std::string& name : names_in(folder)) {
    const auto intended = intended_name(name);
    if (!intended || !step_of(*intended)) continue;
    std::error_code gone;
    if (locked || fs::last_write_time(folder / name, gone) < an_hour_ago) file_system().remove(folder / name);
  }
}

void read_metric(CheckpointFile& file) {
  examine(file, [](const Source& /*source*/) {});
}

void verify_checkpoint(CheckpointFile& file) {
  examine(file, [](const Source& source) {
    const Contents contents = open_contents(source, {}).contents;
    if (contents.reader() != nullptr) contents.reader()->check();
  });
}

std::optional<Model> load_checkpoint(CheckpointFile& file) {
  std::optional<Model> model;
  examine(file, [&](const Source& source) { model = open_source(source, {}).decoded.model; });
  return model;
}

bool check_replaceable(const fs::path& folder, std::uint64_t step) {
  const fs::path path = checkpoint_path(folder, step);
  const EntryType type = entry_type(path);
  if (type == EntryType::absent) return false;
  try {
    if (type == EntryType::file) {
      const Source source = Source::open(path);
      const auto checkpoint = checkpoint_in(source);
      if (checkpoint && checkpoint->step == step) return true;
    }
  } catch (const CorruptFile&) {
    return true;
  }
  throw IoError("will not replace a file that is not this checkpoint",
                std::make_error_code(std::errc::file_exists), path.string());
}

std::vector<CheckpointFile> list_checkpoints(const fs::path& folder, const WorkOptions& work) {
  const WorkScope scope(work);
  // A writer may remove a file between our listing it and our opening it, but only after saving another one.
  // So the newest is opened first, and if even that one has gone, the folder is listed again.
  std::vector<CheckpointFile> files;
  do {
    files = find_checkpoints_beside_writer(folder);
  } while (!files.empty() && !verify_unless_gone(files.back()));

  std::vector<CheckpointFile> present;
  for (CheckpointFile& file : files) {
    if (&file == &files.back() || verify_unless_gone(file)) present.push_back(std::move(file));
  }
  return present;
}

}  // namespace modelkeep
