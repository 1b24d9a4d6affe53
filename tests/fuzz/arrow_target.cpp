#include "fuzz/arrow_target.h"

#include <array>
#include <string_view>

#include "fuzz/exercise.h"
#include "modelkeep/arrow.h"
#include "modelkeep/csv.h"
#include "support/arrow_streams.h"

namespace modelkeep::fuzz {
namespace {

/// Cuts buffers off the input, and fills them up with zeros once it runs out.
class BufferSource {
 public:
  explicit BufferSource(std::span<const std::byte> input) : input_(input) {}

  std::vector<char> take(std::size_t size) {
    std::vector<char> buffer(size);
    for (std::size_t i = 0; i < size && !input_.empty(); ++i, input_ = input_.subspan(1))
      buffer[i] = static_cast<char>(input_.front());
    return buffer;
  }
  std::size_t below(std::size_t bound) { return static_cast<unsigned char>(take(1).front()) % bound; }

 private:
  std::span<const std::byte> input_;
};

testing::HandMadeArray draw_array(BufferSource& source, bool may_have_dictionary) {
  constexpr std::array<std::pair<std::string_view, std::size_t>, 8> layouts = {
      {{"c", 1}, {"S", 2}, {"l", 8}, {"b", 1}, {"e", 2}, {"d:38,300", 16}, {"d:9,-2,32", 4}, {"vu", 16}}};
  const std::size_t choice = source.below(2 * layouts.size());
  const auto [format, bytes] = layouts.at(choice % layouts.size());
  const std::size_t length = source.below(8);
  const std::size_t offset = source.below(10);
  testing::HandMadeArray array{.format = std::string(format),
                               .length = static_cast<std::int64_t>(length),
                               .offset = static_cast<std::int64_t>(offset)};
  array.buffers.push_back(source.take(((length + offset) / 8) + 1));
  array.buffers.push_back(source.take((length + offset) * bytes));
  if (format == "vu") {
    constexpr std::int64_t text_bytes = 40;
    array.buffers.push_back(source.take(text_bytes));
    array.buffers.push_back(testing::buffer_of(std::vector{text_bytes}));
  }
  if (may_have_dictionary && choice >= layouts.size()) array.dictionary.push_back(draw_array(source, false));
  return array;
}

}  // namespace

void read_arrow_column(std::span<const std::byte> input) {
  BufferSource source(input);
  testing::HandMadeStream stream(draw_array(source, true));
  attempt([&] { return to_csv(ArrowReader(stream.get(), {}).next()); });
  require(stream.unreleased() == 0, "a reader releases all that it is given");
}

}  // namespace modelkeep::fuzz
