#pragma once

// Replaces the model in a folder as a whole. New shards often have the names of the old ones, and several
// renames are not one atomic step. So no file changes for as long as the index names it:
//
// 1. The new shards are written. If any of their names is taken, all get spare names instead.
// 2. The index is replaced by one that names them. A single "model.safetensors", which every loader prefers
//    to an index, is then removed. From here on the folder holds the new model.
// 3. Shards with spare names get their proper ones too, as hard links, and the index is replaced again.
// 4. Shards that the index does not name are removed.
//
// Wherever this stops, the folder holds the old model or the new one, for other programs as well. The next
// save removes what is left over. An object store, or a disk without hard links, skips step 3.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "io/byte_sink.h"
#include "io/file_system.h"

namespace modelkeep::shards {

class ShardFolder {
 public:
  /// `path` is a folder, which need not exist, or the index in one. Throws InvalidInput if it is the name of
  /// a file of another sort, and IoError if another save is writing there.
  ShardFolder(const std::filesystem::path& path, bool durable);
  ShardFolder(const ShardFolder&) = delete;
  ShardFolder& operator=(const ShardFolder&) = delete;
  ~ShardFolder();

  /// Whether a save to `path` may replace or remove `file`.
  [[nodiscard]] static bool replaces(const std::filesystem::path& path, const std::filesystem::path& file);

  /// Whether the caller's path was that of the index, which must then exist even for a single shard.
  [[nodiscard]] bool needs_index() const noexcept { return needs_index_; }

  using IndexMaker = FunctionRef<std::string(std::span<const std::string> shard_names)>;
  /// An IoError that comes after the model was replaced says so. The names sort in the shards' order.
  void replace(std::size_t count, FunctionRef<void(std::size_t shard, ByteSink&)> write_shard,
               IndexMaker make_index);
  void replace_with_one_file(FunctionRef<void(ByteSink&)> produce);

 private:
  using Names = std::set<std::string>;

  void lock();
  void remove_leftovers();
  [[nodiscard]] std::vector<std::string> shard_names(std::size_t count, std::string_view mark) const;
  /// The shards that the folder's index names right now, or nothing if it is damaged.
  [[nodiscard]] std::optional<Names> indexed_shards() const;
  void put(const std::string& name, FunctionRef<void(ByteSink&)> produce, bool completes_save) const;
  void put_index(const std::string& text, bool completes_save) const;
  void remove(const std::string& name) const;
  void sync() const;
  void take_back(std::span<const std::string> shards) const noexcept;
  [[nodiscard]] bool link_all(std::span<const std::string> from, std::span<const std::string> to) const;
  void remove_shards_but(const Names& kept) const;

  std::filesystem::path folder_;
  /// Such as "model".
  std::string stem_;
  std::string single_name_;
  std::string index_name_;
  bool needs_index_ = false;
  bool is_local_;
  bool durable_;
  bool created_ = false;
  Descriptor lock_;
  /// The shards of the model that is being replaced.
  Names old_shards_;
  /// One of its files, whose permissions the new ones get.
  std::filesystem::path pattern_;
};

}  // namespace modelkeep::shards
