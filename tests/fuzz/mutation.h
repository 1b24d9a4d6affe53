#pragma once

// libFuzzer's own changes know nothing of a format, so nearly all of them break a file's syntax at once.
// These keep it more often: a number becomes one at the edge of a range, a word becomes another that the
// parser knows, and a JSON value or a line is dropped, repeated or replaced as a whole.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

class Mutator {
 public:
  /// libFuzzer's own mutation. It returns the new size.
  using Blind = std::size_t (*)(std::uint8_t* data, std::size_t size, std::size_t max_size);

  /// `dictionary` has a word in double quotes on each line, and may be absent.
  Mutator(const Target& target, const std::filesystem::path& dictionary, Blind blind);

  /// Changes the first `size` bytes of `room`, and returns their new number.
  std::size_t change(std::span<std::uint8_t> room, std::size_t size, unsigned seed);

 private:
  struct Piece {
    std::size_t at = 0;
    std::size_t size = 0;
  };

  std::size_t below(std::size_t bound) { return bound == 0 ? 0 : random_() % bound; }
  template <class List>
  const auto& any_of(const List& list) {
    return list[below(list.size())];
  }
  /// A run of characters that are `within` it, and whose first `starts` it.
  Piece any_run(bool (*starts)(char), bool (*within)(char));
  /// What stands between two of JSON's separators, at any depth.
  Piece any_value();
  Piece any_line();
  [[nodiscard]] std::string copy_of(Piece piece) const { return bytes_.substr(piece.at, piece.size); }

  void change_text();
  void change_bytes();
  void replace_number();
  void replace_word();
  void drop_or_repeat(Piece piece);
  void overwrite(std::string_view with);

  Target target_;
  std::vector<std::string> words_;
  Blind blind_;
  std::minstd_rand random_;
  std::string bytes_;
};

}  // namespace modelkeep::fuzz
