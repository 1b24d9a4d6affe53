#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "core/function_ref.h"
#include "io/byte_sink.h"
#include "io/source.h"

/// A companion is a short text file that says how to read a main file, so the two must change together.
///
/// Two renames are not one atomic step. Before them, a save therefore writes a journal beside the companion,
/// ".COMPANION.modelkeep-pending". It says: "the main file with this checksum goes with this text, for as
/// long as the companion still holds that older text". Then the main file is renamed into place, then the
/// companion, and the journal is removed. Wherever that stops, a reader that heeds the journal gets a pair
/// that belongs together, and the next save finishes the job. As the journal goes by content, it survives
/// copying the folder, and it has no effect once someone else has rewritten either file.
///
/// The journal is also the lock that keeps two saves of one pair from interleaving.
namespace modelkeep {

/// A longer companion is read only as far as one byte past this.
inline constexpr std::size_t max_companion_bytes = 4096;

/// What the companion holds right now. Nothing if it is absent, and an empty text if it is no regular file.
[[nodiscard]] std::optional<std::string> stored_companion(const std::filesystem::path& companion);

/// Whether there is a companion, or a save was about to make one.
[[nodiscard]] bool has_companion(const std::filesystem::path& companion);

/// The text that goes with the bytes of `main`, even after a save that stopped half way. It changes nothing.
/// Throws SourceReplaced if a save has overtaken the reader.
[[nodiscard]] std::optional<std::string> read_companion(const Source& main,
                                                        const std::filesystem::path& companion);

/// `write_atomically` for a pair. `next_text` is given the companion's present text and returns its new one.
/// The main file's path must be replaceable. An error that comes after it was replaced says so.
void write_with_companion(const std::filesystem::path& main, const std::filesystem::path& companion,
                          bool durable, FunctionRef<void(ByteSink&)> produce,
                          FunctionRef<std::string(const std::optional<std::string>&)> next_text);

}  // namespace modelkeep
