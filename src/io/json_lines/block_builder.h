#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/json_lines/keys.h"

namespace modelkeep::jsonl {

/// Turns the values of some lines into the columns of a Table, as Python does with the values of a dict: no
/// text becomes a number, and no number text, unless the model takes dates or hashed categories there.
class BlockBuilder {
 public:
  /// `wanted` must outlive it.
  BlockBuilder(const Wanted& wanted, std::size_t lines);

  /// Stores the line with this index, given where KeyMatcher found its keys. Different lines may be stored
  /// from different threads. Throws InvalidInput, naming the key, for a value of the wrong sort.
  void put(std::size_t index, const LineParser& line, std::span<const std::size_t> positions);
  /// The rows of these lines, whose indices rise.
  [[nodiscard]] Table finish(std::span<const std::size_t> kept) &&;

 private:
  /// One column with a cell for each line. It has either numbers or texts.
  struct Cells {
    double* numbers = nullptr;
    std::vector<std::string> texts = {};
    /// Bytes rather than bits, which threads could not share.
    std::vector<std::uint8_t> missing = {};
  };

  [[nodiscard]] static Column text_column(std::string name, Cells& cells, std::span<const std::size_t> kept);

  const Wanted* wanted_;
  /// The numbers of all the columns, one column after another.
  std::shared_ptr<std::byte> numbers_;
  /// The inputs, and then the copied keys.
  std::vector<Cells> columns_;
};

}  // namespace modelkeep::jsonl
