#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "formats/arrays/view.h"
#include "formats/tensor_reader.h"
#include "io/file_part.h"

namespace modelkeep::arrays {

/// The parts of one file, from which views are read. It sees to it that no view is read to its end before the
/// checksum of its whole part has been compared, and that a part which several views share is checked, or
/// decompressed, only once. All but `add_user` may be called from several threads.
class PartStore {
 public:
  PartStore(const Source& source, std::vector<FilePart> parts);

  [[nodiscard]] const FilePart& part(std::size_t index) const { return parts_[index]; }
  /// Counts one more view of a part.
  void add_user(std::size_t index) { ++states_[index].users; }

  /// The view, and the `name` that errors give it, must outlive the stream.
  [[nodiscard]] std::unique_ptr<TensorStream> stream(std::size_t index, const View& view,
                                                     const std::string& name) const;
  /// Checks every part, whether or not a view uses it, and reports progress.
  void check_all() const;

 private:
  class ViewStream;

  struct State {
    std::size_t users = 0;
    mutable std::atomic<bool> checked = false;
    mutable std::shared_ptr<const std::byte> inflated;
  };

  void check(std::size_t index) const;
  [[nodiscard]] std::shared_ptr<const std::byte> inflated(std::size_t index) const;

  const Source& source_;
  std::vector<FilePart> parts_;
  std::vector<State> states_;
  mutable std::mutex inflating_;
};

}  // namespace modelkeep::arrays
