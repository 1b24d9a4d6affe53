#include "io/temporary_name.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <random>

#include "core/text.h"
#include "io/checksum.h"
#include "io/paths.h"
#include "modelkeep/detail/temporary_files.h"

namespace modelkeep {
namespace {

constexpr std::string_view temporary_suffix = ".modelkeep-tmp";
constexpr std::size_t random_digits = 16;

/// A signal handler may neither lock nor allocate, hence a fixed table. A save has at most two names at once.
/// A program that saves on many threads can fill the table, and its further names are just not listed.
std::array<std::atomic<const char*>, 8> names_in_use = {};

}  // namespace

TemporaryName::TemporaryName(const std::filesystem::path& target) {
  std::random_device random;
  path_ = hidden_beside(target, fmt::format(".{:08x}{:08x}{}", random(), random(), temporary_suffix));
  for (std::atomic<const char*>& slot : names_in_use) {
    const char* vacant = nullptr;
    if (!slot.compare_exchange_strong(vacant, path_.c_str())) continue;
    slot_ = &slot;
    break;
  }
}

TemporaryName::~TemporaryName() {
  if (slot_ != nullptr) *slot_ = nullptr;
}

void detail::remove_temporary_files() noexcept {
  for (const std::atomic<const char*>& slot : names_in_use) {
    if (const char* name = slot.load()) ::unlink(name);
  }
}

std::optional<std::string> intended_name(std::string_view file_name) {
  const std::size_t tail = 1 + random_digits + temporary_suffix.size();
  if (file_name.size() <= 1 + tail || !file_name.starts_with('.') || !file_name.ends_with(temporary_suffix)) {
    return std::nullopt;
  }
  return std::string(file_name.substr(1, file_name.size() - 1 - tail));
}

std::filesystem::path hidden_beside(const std::filesystem::path& target, std::string_view suffix) {
  constexpr std::size_t max_name_bytes = 100;
  std::string name = target.filename().string();
  if (name.size() > max_name_bytes) name = fmt::format("{:016x}", checksum_of(bytes_of(name)));
  return folder_of(target) / fmt::format(".{}{}", name, suffix);
}

}  // namespace modelkeep
