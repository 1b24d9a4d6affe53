#pragma once

// Cuts LightGBM's text into its parts: a header, a block for each tree, and the lines after the trees. The
// header and the blocks are lines of `key=value`, where a value is often a list with spaces between its
// items.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace modelkeep::lightgbm {

/// The header, or one tree. Its getters throw CorruptFile, with the place of the line.
class Section {
 public:
  /// `file` is the whole text, and `name` starts the field of every error.
  Section(std::string_view file, std::string name) : file_(file), name_(std::move(name)) {}
  void add(std::string_view line);

  /// A line that is a bare word has an empty value.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  [[nodiscard]] std::string_view at(std::string_view key) const;
  /// The items of a list, of which there must be `count` if that is given.
  [[nodiscard]] std::vector<std::string_view> words(std::string_view key,
                                                    std::optional<std::size_t> count = {}) const;
  /// A list of `count` numbers. T is double, int32_t or uint32_t. An empty list may be left out.
  template <class T>
  [[nodiscard]] std::vector<T> numbers(std::string_view key, std::size_t count) const;
  /// One whole number, from `low` up.
  [[nodiscard]] std::size_t count(std::string_view key, int low = 0) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[noreturn]] void fail(std::string_view key, std::string problem) const;

 private:
  struct Line {
    std::string_view key;
    std::string_view value;
  };

  std::string_view file_;
  std::string name_;
  std::vector<Line> lines_;
};

struct Sections {
  Section header;
  std::vector<Section> trees = {};
  /// The value of the training parameter `categorical_feature`, which older files lack.
  std::string_view categorical_feature = {};
  /// The JSON that the Python package adds at the end.
  std::optional<std::string_view> pandas_categorical = {};
  /// Whether the text ends where one of LightGBM's writers stops. An old file has no such mark.
  bool has_known_end = false;
};

/// The result points into `text`. Throws CorruptFile if it is cut off.
[[nodiscard]] Sections split_sections(std::string_view text);

/// The parts of `text` between the separators, without the empty ones.
[[nodiscard]] std::vector<std::string_view> split_at(char separator, std::string_view text);

}  // namespace modelkeep::lightgbm
