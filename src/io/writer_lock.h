#pragma once

#include <filesystem>

#include "io/file_system.h"

namespace modelkeep {

/// The right to write in a folder. It ends with this object or with its process, even if children that the
/// process forked, such as data loaders, live on.
class WriterLock {
 public:
  /// Throws IoError if another object, in any process, has it.
  explicit WriterLock(const std::filesystem::path& folder);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();

  /// False in a forked child.
  [[nodiscard]] bool held() const noexcept { return descriptor_ >= 0; }
  /// False at a URL and on a file system without locks, where a second writer would not be refused.
  [[nodiscard]] bool excludes_others() const noexcept { return excludes_others_; }

 private:
  [[nodiscard]] Descriptor lock_file_in(const std::filesystem::path& folder);

  bool excludes_others_ = false;
  int descriptor_ = -1;
};

}  // namespace modelkeep
