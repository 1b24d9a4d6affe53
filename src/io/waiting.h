#pragma once

#include <chrono>
#include <filesystem>

#include "io/file_system.h"

/// A pipe, socket or terminal can keep a system call waiting for ever. These wait in short turns instead, and
/// throw Cancelled between two of them if the caller wants the work to end.
namespace modelkeep {

/// Opens an existing file, waiting for the reader if it is a named pipe to be written. The descriptor does
/// not block, so wait for it before each transfer. On failure it is empty, and errno is set.
[[nodiscard]] Descriptor open_cancellably(const std::filesystem::path& path, int flags);

/// These also return if the next transfer will fail or find the end.
void wait_until_readable(int descriptor);
void wait_until_writable(int descriptor);
/// `wait_until_readable` for no longer than `patience`. Returns false if that ran out.
[[nodiscard]] bool becomes_readable(int descriptor, std::chrono::milliseconds patience);

/// For a caller that must try something again until it works.
void pause_briefly();

}  // namespace modelkeep
