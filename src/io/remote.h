#pragma once

#include <filesystem>
#include <memory>

#include "core/function_ref.h"
#include "io/byte_sink.h"
#include "modelkeep/storage.h"

namespace modelkeep {

/// The Storage that serves `url`. Throws IoError, saying what to do, if there is none.
[[nodiscard]] std::shared_ptr<Storage> storage_for(const std::filesystem::path& url);

/// `write_atomically` for a URL.
void upload(const std::filesystem::path& url, FunctionRef<void(ByteSink&)> produce);

}  // namespace modelkeep
