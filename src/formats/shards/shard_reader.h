#pragma once

// Reads a sharded model as if it were one file. A tensor's position is its place in the index's weight map. A
// shard is opened, and compared with the index, only when one of its tensors is asked for.

#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "formats/shards/index.h"
#include "formats/shards/shard.h"
#include "formats/tensor_reader.h"

namespace modelkeep::shards {

class ShardReader final : public TensorReader {
 public:
  /// `index` must outlive the reader.
  ShardReader(const Source& index, const LoadOptions& options);

  /// Its `not_run` covers the shards that have been opened, which after `fields` are all.
  [[nodiscard]] FileFacts facts() const override;
  [[nodiscard]] std::size_t count() const override { return index_.shard_of.size(); }
  [[nodiscard]] TensorInfo info(std::size_t position) const override;
  [[nodiscard]] Record fields(FunctionRef<Tensor(std::size_t)> tensor_at) const override;
  [[nodiscard]] std::unique_ptr<TensorStream> stream(std::size_t position) const override;
  [[nodiscard]] Record notes() const override;
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const override;
  [[nodiscard]] Tensor read(std::size_t position, bool map) const override;
  [[nodiscard]] std::vector<Tensor> read_all(bool map) const override;
  void check() const override;

 private:
  /// What a tensor's shard says of it.
  struct Place {
    std::size_t in_shard = 0;
    TensorInfo info = {};
  };
  struct Slot {
    /// The positions of the tensors that the index puts in this shard.
    std::vector<std::size_t> members = {};
    /// Whether `metadata`, `bytes` and the members' places are filled in. They never change afterwards.
    bool known = false;
    Record metadata = {};
    std::uint64_t bytes = 0;
    std::shared_ptr<const Shard> open = nullptr;
  };

  [[nodiscard]] std::shared_ptr<const Shard> open_shard(std::size_t shard) const;
  void compare_with_index(std::size_t shard, const Shard& opened) const;
  void learn_places(std::size_t shard, const Shard& opened) const;
  [[nodiscard]] const Slot& known_slot(std::size_t shard) const;
  /// Opens each shard in turn, and turns the progress of `visit` into that of the whole.
  void for_each_shard(FunctionRef<void(const Slot&, const TensorReader&)> visit) const;
  [[nodiscard]] Record flat_fields(FunctionRef<Tensor(std::size_t)> tensor_at) const;
  void forget_description_if_stale();

  const Source& source_;
  LoadOptions options_;
  Index index_;
  mutable std::mutex mutex_;
  mutable std::vector<Slot> slots_;
  mutable std::vector<Place> places_;
  mutable std::set<std::string> not_run_;
  /// The shards that are kept open, the oldest first.
  mutable std::deque<std::size_t> kept_open_;
};

}  // namespace modelkeep::shards
