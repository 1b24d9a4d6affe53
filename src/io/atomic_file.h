#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "core/function_ref.h"
#include "io/byte_sink.h"
#include "io/file_system.h"
#include "io/temporary_name.h"

/// How every file is saved. The new content goes into a temporary file in the same folder, which is synced
/// and then renamed over the old one, and last the folder is synced. A rename happens whole or not at all, so
/// the path holds the old content or the new whenever the process or the machine stops.
namespace modelkeep {

/// Replaces `path` with what `produce` writes, or throws and leaves it as it was. The one error that comes
/// after the replacement, a failure to sync the folder, says so. With `durable`, the new file survives a
/// power cut once this returns; a file system that cannot promise that causes a warning.
///
/// An existing file keeps its attributes, and a symlink stays a link. A device, a pipe and a descriptor such
/// as /dev/stdout cannot be replaced, and are written directly. A URL is handed to its Storage.
void write_atomically(const std::filesystem::path& path, bool durable, FunctionRef<void(ByteSink&)> produce);

/// False for the paths that `write_atomically` writes directly.
[[nodiscard]] bool is_replaceable(const std::filesystem::path& path);

/// The two halves of `write_atomically`, for a caller that has something to do between them. The path must be
/// local and replaceable. If the object is destroyed before `commit`, nothing has changed and nothing is left
/// behind.
class StagedFile {
 public:
  /// Writes the temporary file. With `like`, it gets the attributes of that file, if there is one, and a
  /// symlink at `path` is replaced rather than followed.
  StagedFile(const std::filesystem::path& path, bool durable, FunctionRef<void(ByteSink&)> produce,
             const std::filesystem::path* like = nullptr);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  /// Puts it in the path's place.
  void commit();
  /// After `commit` has thrown, this tells whether the path holds the new content.
  [[nodiscard]] bool is_in_place() const { return in_place_; }

 private:
  StagedFile(const std::filesystem::path& path, const std::filesystem::path* like, bool durable);

  /// Makes the temporary file, with the attributes of the file that it will replace.
  [[nodiscard]] Descriptor create(bool may_be_unnamed);
  [[nodiscard]] Descriptor give_name(Descriptor unnamed);

  std::string name_;
  std::filesystem::path target_;
  /// The file whose attributes the new one gets.
  std::filesystem::path like_;
  TemporaryName temporary_;
  bool durable_;
  bool has_name_ = false;
  bool in_place_ = false;
};

/// These make a file's content, or the names in a folder, survive a power cut. They throw IoError, and only
/// warn if the file system has no such call.
void sync_file(int descriptor, const std::string& name);
void sync_folder(const std::filesystem::path& folder);

}  // namespace modelkeep
