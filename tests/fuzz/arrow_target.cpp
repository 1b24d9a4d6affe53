#include "fuzz/arrow_target.h"

#include <array>
#include <string>
#include <string_view>

#include "fuzz/exercise.h"
#include "modelkeep/arrow.h"
#include "support/arrow_streams.h"
#include "support/models.h"

namespace modelkeep::fuzz {
namespace {

constexpr std::size_t text_bytes = 40;

/// Cuts buffers off the input, and fills them up with zeros once it runs out.
class BufferSource {
 public:
  explicit BufferSource(Input input) : input_(input) {}

  std::vector<char> take(std::size_t size) {
    std::vector<char> buffer(size);
    for (char& byte : buffer) byte = next();
    return buffer;
  }
  std::size_t below(std::size_t bound) { return static_cast<unsigned char>(next()) % bound; }

  /// Offsets into a text buffer. They may fall or be negative, but a reader must trust that none is past its
  /// end.
  template <class Offset>
  std::vector<char> offsets(std::size_t count) {
    std::vector<Offset> drawn(count);
    for (Offset& offset : drawn) offset = static_cast<Offset>(below(text_bytes + 2)) - 1;
    return testing::buffer_of(drawn);
  }

 private:
  char next() {
    if (input_.empty()) return 0;
    const auto byte = static_cast<char>(input_.front());
    input_ = input_.subspan(1);
    return byte;
  }

  Input input_;
};

struct Layout {
  std::string_view format;
  std::size_t value_bytes;
};

constexpr auto layouts = std::to_array<Layout>(
    {{"c", 1},   {"S", 2},   {"l", 8},         {"b", 1},   {"e", 2},   {"d:38,300", 16},  {"d:9,-2,32", 4},
     {"vu", 16}, {"u", 4},   {"U", 8},         {"n", 0},   {"f", 4},   {"g", 8},          {"i", 4},
     {"L", 8},   {"s", 2},   {"d:18,2,64", 8}, {"d:", 16}, {"tdD", 4}, {"tdm", 8},        {"tsn:UTC", 8},
     {"tDu", 8}, {"tts", 4}, {"z", 0},         {"+l", 0},  {"+r", 0},  {"d:1,1,256", 32}, {"?", 0}});

testing::HandMadeArray draw_array(BufferSource& source, bool may_have_dictionary) {
  const auto [format, value_bytes] = layouts.at(source.below(layouts.size()));
  const std::size_t shape = source.below(256);
  const std::size_t length = source.below(8);
  const std::size_t offset = source.below(10);
  testing::HandMadeArray array{.format = std::string(format),
                               .length = shape == 255 ? -1 : static_cast<std::int64_t>(length),
                               .offset = shape == 254 ? -1 : static_cast<std::int64_t>(offset)};
  if (may_have_dictionary && shape % 4 == 1) array.dictionary.push_back(draw_array(source, false));
  const std::size_t cells = length + offset;
  array.buffers.push_back(source.take(shape % 8 < 4 ? (cells / 8) + 1 : 0));
  array.buffers.push_back(format == "u"   ? source.offsets<std::int32_t>(cells + 1)
                          : format == "U" ? source.offsets<std::int64_t>(cells + 1)
                                          : source.take(cells * value_bytes));
  if (format == "u" || format == "U" || format == "vu") array.buffers.push_back(source.take(text_bytes));
  if (format == "vu") array.buffers.push_back(testing::buffer_of(std::vector<std::int64_t>{text_bytes}));
  if (shape == 253) array.buffers.resize(1);
  if (shape == 252) array.buffers[1].clear();
  return array;
}

/// Mostly a table of one column, and otherwise the column alone.
testing::HandMadeArray draw_table(BufferSource& source) {
  const std::size_t shape = source.below(256);
  testing::HandMadeArray column = draw_array(source, true);
  if (shape % 4 == 0) return column;
  const auto offset = static_cast<std::int64_t>(shape / 4 % 3);
  const std::int64_t length = column.length - offset + (shape == 255 ? 1 : 0);
  return {"+s", length, {source.take(shape % 4 == 1 ? 2 : 0)}, offset, {}, {std::move(column)}};
}

/// What a model might want of the column "x".
const std::vector<Inputs>& wishes() {
  static const std::vector<Inputs> all = [] {
    std::vector<Inputs> made{
        {}, {1, {{"x", ColumnType::text}}}, {2, {{"x", ColumnType::unused}, {"absent", ColumnType::unused}}}};
    const Model& dated = testing::models_of_every_kind().at("v1/standard_scaler-dates.safetensors");
    for (const ColumnSpec& column : dated.inputs().columns)
      made.push_back({1, {{"x", column.type, column.known}}});
    return made;
  }();
  return all;
}

}  // namespace

bool parse_arrow(Input input) {
  BufferSource source(input);
  const Inputs& wanted = wishes()[source.below(wishes().size())];
  const std::size_t ending = source.below(32);
  testing::HandMadeStream stream(draw_table(source), ending == 1 ? 2 : 1, ending == 2 ? 5 : 0);
  const bool accepted = attempt([&] {
    (void)ArrowReader::columns_of(stream.get());
    ArrowReader reader(stream.get(), wanted);
    // Copying touches every value, also of a column that only points into the stream.
    for (Table table = reader.next(); table.rows() > 0; table = reader.next()) {
      const Tensor& values = table.columns().front().values;
      if (values.dtype() != DType::text) (void)values.to_doubles();
    }
    (void)reader.locate(InvalidCell("wrong", 0, 0));
  });
  require(stream.unreleased() == 0, "a reader releases all that it is given");
  return accepted;
}

}  // namespace modelkeep::fuzz
