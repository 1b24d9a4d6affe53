#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "modelkeep/export.h"

namespace modelkeep {

/// Serves paths that are URLs, such as "s3://bucket/model.safetensors". The library speaks no network
/// protocol itself, and refuses URLs until `set_storage` is called. The Python package sets one that uses
/// fsspec.
///
/// Every method reports a failure by throwing IoError, and may be called from any thread.
class MODELKEEP_API Storage {
 public:
  /// One version of a stored file. It is read by one thread at a time.
  class MODELKEEP_API File {
   public:
    virtual ~File() = default;
    [[nodiscard]] virtual std::uint64_t size() const = 0;
    /// Fills `out`, which lies within the file. Returns false if the file has been replaced or removed since
    /// it was opened, so that bytes of two versions are never mixed. An empty `out` only asks that.
    [[nodiscard]] virtual bool read(std::uint64_t offset, std::span<std::byte> out) = 0;
  };

  /// A file that is being written. Its URL must keep the old content until `commit`, and also if the upload
  /// is destroyed without one.
  class MODELKEEP_API Upload {
   public:
    virtual ~Upload() = default;
    virtual void write(std::span<const std::byte> bytes) = 0;
    virtual void commit() = 0;
  };

  virtual ~Storage() = default;

  /// The error's code must be `no_such_file_or_directory` if nothing is there, and `is_a_directory` for a
  /// folder.
  [[nodiscard]] virtual std::unique_ptr<File> open(const std::string& url) = 0;
  [[nodiscard]] virtual std::unique_ptr<Upload> create(const std::string& url) = 0;
  /// The names of the files directly in a folder, without the folder's own part. Errors are as for `open`.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) = 0;
  virtual void remove(const std::string& url) = 0;
};

/// Makes every later call in this process that reads or writes a model or checkpoints at a URL use `storage`.
/// Null refuses URLs again.
MODELKEEP_API void set_storage(std::shared_ptr<Storage> storage);

}  // namespace modelkeep
