#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace modelkeep {

/// A random hidden name beside a file, for its next content: ".NAME.DIGITS.modelkeep-tmp". While this object
/// lives, `detail::remove_temporary_files` removes whatever has that name.
class TemporaryName {
 public:
  explicit TemporaryName(const std::filesystem::path& target);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::atomic<const char*>* slot_ = nullptr;
};

/// If `file_name` is that of a temporary file, as a killed save may leave, the name it was meant to get.
[[nodiscard]] std::optional<std::string> intended_name(std::string_view file_name);

/// ".NAME" and then `suffix`, in the folder of `target`. A NAME too long for that is replaced by its
/// checksum.
[[nodiscard]] std::filesystem::path hidden_beside(const std::filesystem::path& target,
                                                  std::string_view suffix);

}  // namespace modelkeep
