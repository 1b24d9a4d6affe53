#pragma once

// Decides which member of a line serves each input. Keys are matched as the headings of any table are
// (core/column_match.h), but for each line by itself: a key that one line lacks is an error there, whatever
// the other lines hold.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/json_lines/line_parser.h"
#include "modelkeep/json_lines.h"

namespace modelkeep::jsonl {

/// What is to be read from every line.
struct Wanted {
  /// Throws InvalidInput if `read_from` does not suit the inputs.
  explicit Wanted(const JsonLinesOptions& options);

  /// For a model without names: takes the keys of this line, in their order, for those of the inputs.
  /// Throws InvalidInput if their number is wrong.
  void follow(const LineParser& first);
  /// An input as messages name it, such as `key "age"`.
  [[nodiscard]] std::string label(std::size_t input) const;

  /// How the keys of the inputs were chosen. With `none`, the first line was an array.
  enum class Keys : std::uint8_t { of_model, listed, of_first_line, none };
  Keys keys_are = Keys::of_model;
  /// The model's inputs, and the same under the keys that they are read from.
  std::vector<ColumnSpec> inputs;
  std::vector<ColumnSpec> keys;
  std::optional<std::size_t> width;
  std::vector<std::string> copied;
  bool copies_json = false;
};

/// Matches line after line. It is quickest while they have the same keys in the same order.
class KeyMatcher {
 public:
  /// `wanted` must outlive it, and stay as it is.
  explicit KeyMatcher(const Wanted& wanted);

  /// The position among the line's members of each input, and then of each copied key. That of an unused
  /// input means nothing. Throws InvalidInput if a key is absent or repeated.
  [[nodiscard]] std::span<const std::size_t> match(const LineParser& line);

 private:
  void match_in_order(std::span<const Member> items);
  [[nodiscard]] bool match_exactly();
  void match_loosely();
  void refuse_other_keys() const;

  const Wanted* wanted_;
  /// The places in `positions_` that each wanted key fills.
  std::unordered_multimap<std::string_view, std::size_t> places_;
  /// The keys of the latest object, for which `positions_` holds if `is_matched_`.
  std::vector<std::string> keys_;
  std::vector<std::size_t> positions_;
  bool is_matched_ = false;
};

/// For a line that may lack some of them: the position of each copied key that it has once.
[[nodiscard]] std::vector<std::optional<std::size_t>> find_copied(const Wanted& wanted,
                                                                  const LineParser& line);

}  // namespace modelkeep::jsonl
