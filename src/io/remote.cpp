#include "io/remote.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/work_scope.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

struct ProcessStorage {
  std::mutex mutex;
  std::shared_ptr<Storage> storage;
};

/// It is never destroyed, because a background save may outlive the static objects.
ProcessStorage& process_storage() {
  static auto* const instance = [] {
    // A child that was forked while a background save held the mutex could never take it.
    const auto unlock = [] { process_storage().mutex.unlock(); };
    ::pthread_atfork([] { process_storage().mutex.lock(); }, unlock, unlock);
    return new ProcessStorage;
  }();
  return *instance;
}

/// Hands an upload its bytes in large pieces, since each call may cross into another language.
class UploadSink final : public ByteSink {
 public:
  explicit UploadSink(Storage::Upload& upload) : upload_(upload) {}

  void write(std::span<const std::byte> bytes) override {
    constexpr std::size_t piece_bytes = std::size_t{4} << 20U;
    while (!bytes.empty()) {
      const auto taken = bytes.first(std::min(bytes.size(), piece_bytes - piece_.size()));
      piece_.insert(piece_.end(), taken.begin(), taken.end());
      bytes = bytes.subspan(taken.size());
      if (piece_.size() == piece_bytes) flush();
    }
  }

  void flush() {
    upload_.write(piece_);
    piece_.clear();
    check_cancelled();
  }

 private:
  Storage::Upload& upload_;
  Bytes piece_;
};

}  // namespace

void set_storage(std::shared_ptr<Storage> storage) {
  const std::scoped_lock lock(process_storage().mutex);
  process_storage().storage.swap(storage);
}

std::shared_ptr<Storage> storage_for(const std::filesystem::path& url) {
  const std::scoped_lock lock(process_storage().mutex);
  if (!process_storage().storage) {
    refuse_url(url,
               "the command takes no URLs, nor does the library without a Storage; use the Python package, a "
               "local copy or a mounted folder");
  }
  if (url.native().find("://") == std::string::npos)
    refuse_url(url, "it has lost a slash, as in Python's pathlib; pass it as a string");
  return process_storage().storage;
}

void upload(const std::filesystem::path& url, FunctionRef<void(ByteSink&)> produce) {
  const std::shared_ptr<Storage> storage = storage_for(url);
  const std::unique_ptr<Storage::Upload> file = storage->create(url.string());
  UploadSink sink(*file);
  produce(sink);
  sink.flush();
  file->commit();
}

}  // namespace modelkeep
