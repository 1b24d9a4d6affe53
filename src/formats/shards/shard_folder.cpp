#include "formats/shards/shard_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "core/text.h"
#include "core/work_scope.h"
#include "formats/shards/index.h"
#include "formats/shards/shard_name.h"
#include "io/atomic_file.h"
#include "io/folders.h"
#include "io/paths.h"
#include "io/temporary_name.h"
#include "modelkeep/error.h"

namespace modelkeep::shards {
namespace {

namespace fs = std::filesystem;

/// Runs the steps that follow the replacement. Cancelling promises the old model, so it is too late for that.
void tidy_up(FunctionRef<void()> steps) {
  const WorkOptions unstoppable{.should_stop = [] { return false; }};
  const WorkScope scope(unstoppable);
  try {
    steps();
  } catch (const IoError& error) {
    throw IoError("saved, but the folder could not be tidied", error.code(), error.place().file);
  }
}

std::string index_name_for(std::string_view stem) {
  return fmt::format("{}{}{}", stem, shard_extension, index_suffix);
}

/// Where a save goes, and what its files are named after.
struct Destination {
  fs::path folder;
  std::string stem = "model";
  bool is_index = false;
};

Destination destination_of(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::string suffix = index_name_for("");
  if (!name.ends_with(suffix) || (!is_url(path) && entry_type(path) == EntryType::folder)) return {path};
  return {folder_of(path), name.substr(0, name.size() - suffix.size()), true};
}

}  // namespace

bool ShardFolder::replaces(const fs::path& path, const fs::path& file) {
  const Destination destination = destination_of(path);
  const std::string name = file.filename().string();
  // The old index may name shards of any stem.
  return is_same_place(destination.folder, folder_of(file)) &&
         (name == destination.stem + std::string(shard_extension) ||
          name == index_name_for(destination.stem) || parse_shard_name(name));
}

ShardFolder::ShardFolder(const fs::path& path, bool durable) : is_local_(!is_url(path)), durable_(durable) {
  const Destination destination = destination_of(path);
  folder_ = destination.folder;
  stem_ = destination.stem;
  needs_index_ = destination.is_index;
  const std::string given = path.filename().string();
  const EntryType type = is_local_ ? entry_type(path) : EntryType::absent;
  if (!needs_index_ && type != EntryType::folder &&
      (type != EntryType::absent || given.ends_with(shard_extension) || given.ends_with(".json"))) {
    throw InvalidInput("shards need the path of a folder, or of an index that ends in " + index_name_for(""));
  }
  single_name_ = stem_ + std::string(shard_extension);
  index_name_ = index_name_for(stem_);
  if (stem_.empty() || !is_simple_name(single_name_))
    throw InvalidInput(fmt::format("shards cannot be named after {}", in_quotes(stem_)));
  if (!is_local_) return;
  created_ = entry_type(folder_) == EntryType::absent;
  if (created_) (void)create_durably(folder_);
  lock();
}

ShardFolder::~ShardFolder() {
  // This only removes a folder that is empty.
  std::error_code in_use;
  if (created_) fs::remove(folder_, in_use);
  // A child that was forked meanwhile would keep the lock.
  if (lock_) file_system().lock(lock_.get(), LOCK_UN);
}

/// The lock is on the folder itself, since a lock file would be published with the model. Not every file
/// system can lock a folder, and a save goes ahead on one that cannot.
void ShardFolder::lock() {
  lock_ = Descriptor(file_system().open(folder_, O_RDONLY | O_DIRECTORY, 0));
  if (!lock_) throw_errno("cannot open", folder_.string());
  if (file_system().lock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw IoError("another save is writing to this folder",
                  std::make_error_code(std::errc::device_or_resource_busy), folder_.string());
  }
}

void ShardFolder::replace(std::size_t count, FunctionRef<void(std::size_t, ByteSink&)> write_shard,
                          IndexMaker make_index) {
  remove_leftovers();
  const std::vector<std::string> proper = shard_names(count, "");
  const bool taken = std::ranges::any_of(proper, [&](const std::string& name) {
    return old_shards_.contains(name) || entry_type(folder_ / name) != EntryType::absent;
  });
  std::random_device random;
  std::vector<std::string> names =
      taken ? shard_names(count, fmt::format(".{:08x}{:08x}", random(), random())) : proper;
  const bool had_single = entry_type(folder_ / single_name_) != EntryType::absent;
  bool index_sent = false;
  try {
    for (std::size_t shard = 0; shard < count; ++shard)
      put(names[shard], [&](ByteSink& sink) { write_shard(shard, sink); }, false);
    const std::string index = make_index(names);
    index_sent = true;
    put_index(index, !had_single);
  } catch (...) {
    // A store may yet carry out a request that seemed to fail.
    if (is_local_ || !index_sent) take_back(names);
    throw;
  }
  if (had_single) remove(single_name_);
  tidy_up([&] {
    if (had_single) sync();
    if (taken && is_local_ && link_all(names, proper)) {
      put_index(make_index(proper), false);
      names = proper;
    }
    remove_shards_but({names.begin(), names.end()});
  });
}

void ShardFolder::replace_with_one_file(FunctionRef<void(ByteSink&)> produce) {
  remove_leftovers();
  put(single_name_, produce, true);
  tidy_up([&] {
    remove(index_name_);
    sync();
    remove_shards_but({});
  });
}

/// Frees the space that killed saves took, before this one needs it.
void ShardFolder::remove_leftovers() {
  // A killed save may not have synced its last rename, and the index before that may name these files.
  sync();
  const std::optional<Names> indexed = indexed_shards();
  old_shards_ = indexed.value_or(Names());
  for (const std::string& name : is_local_ ? names_in(folder_) : std::vector<std::string>()) {
    const std::optional<std::string> intended = intended_name(name);
    const std::optional<ShardName> shard = parse_shard_name(intended.value_or(name));
    const bool ours = shard && shard->stem == stem_;
    const bool unfinished = intended && (ours || *intended == index_name_ || *intended == single_name_);
    const bool abandoned = !intended && ours && shard->is_spare && indexed && !indexed->contains(name);
    if (unfinished || abandoned) remove(name);
  }
  if (!is_local_) return;
  for (const std::string& name :
       {index_name_, old_shards_.empty() ? index_name_ : *old_shards_.begin(), single_name_}) {
    if (entry_type(folder_ / name) == EntryType::file) pattern_ = folder_ / name;
  }
}

std::vector<std::string> ShardFolder::shard_names(std::size_t count, std::string_view mark) const {
  std::vector<std::string> names;
  for (std::size_t shard = 1; shard <= count; ++shard)
    names.push_back(fmt::format("{}-{:05}-of-{:05}{}{}", stem_, shard, count, mark, shard_extension));
  return names;
}

std::optional<ShardFolder::Names> ShardFolder::indexed_shards() const {
  if (entry_type(folder_ / index_name_) == EntryType::absent) return Names();
  try {
    const WorkOptions silent{.on_warning = [](std::string_view /*message*/) {},
                             .should_stop = [] { return false; }};
    const WorkScope scope(silent);
    const Index index(Source::open(folder_ / index_name_), {}, true);
    return Names(index.shards.begin(), index.shards.end());
  } catch (const CorruptFile&) {
    return std::nullopt;
  } catch (const UnsupportedFormat&) {
    return std::nullopt;
  }
}

/// Unlike an ordinary save, this replaces a symlink and not its target. In the hub's cache every file is a
/// link to content that other revisions share.
void ShardFolder::put(const std::string& name, FunctionRef<void(ByteSink&)> produce,
                      bool completes_save) const {
  const fs::path path = folder_ / name;
  if (!is_local_) return write_atomically(path, durable_, produce);
  StagedFile staged(path, durable_, produce, entry_type(path) == EntryType::file ? &path : &pattern_);
  try {
    staged.commit();
  } catch (const IoError& error) {
    // Its message would say "saved".
    if (staged.is_in_place() && !completes_save) throw IoError("cannot sync", error.code(), folder_.string());
    throw;
  }
}

void ShardFolder::put_index(const std::string& text, bool completes_save) const {
  put(index_name_, [&](ByteSink& sink) { sink.write_text(text); }, completes_save);
}

void ShardFolder::remove(const std::string& name) const {
  if (const std::error_code failure = remove_file(folder_ / name))
    throw IoError("cannot remove", failure, (folder_ / name).string());
}

void ShardFolder::sync() const {
  if (durable_ && is_local_) sync_folder(folder_);
}

/// Removes the shards of a save that failed. It may have failed just after replacing the index, and so the
/// index is asked.
void ShardFolder::take_back(std::span<const std::string> shards) const noexcept {
  try {
    const Names indexed = indexed_shards().value_or(Names());
    for (const std::string& name : shards) {
      if (!indexed.contains(name)) remove(name);
    }
  } catch (const std::exception&) {
    // The next save removes them.
    return;
  }
}

bool ShardFolder::link_all(std::span<const std::string> from, std::span<const std::string> to) const {
  for (std::size_t shard = 0; shard < from.size(); ++shard) {
    const Descriptor file(file_system().open(folder_ / from[shard], O_RDONLY, 0));
    if (!file) throw_errno("cannot open", (folder_ / from[shard]).string());
    remove(to[shard]);
    if (file_system().link(file.get(), folder_ / to[shard]) == 0) continue;
    if (errno == EIO || errno == ENOSPC || errno == EDQUOT)
      throw_errno("cannot link", (folder_ / to[shard]).string());
    return false;
  }
  sync();
  return true;
}

void ShardFolder::remove_shards_but(const Names& kept) const {
  for (const std::string& name : names_in(folder_)) {
    const std::optional<ShardName> shard = parse_shard_name(name);
    if (!shard || kept.contains(name)) continue;
    // The old index may have named its shards otherwise. They stay if they have an index of their own too.
    const std::string own_index = index_name_for(shard->stem);
    if (shard->stem == stem_ ||
        (old_shards_.contains(name) && entry_type(folder_ / own_index) == EntryType::absent))
      remove(name);
  }
  sync();
}

}  // namespace modelkeep::shards
