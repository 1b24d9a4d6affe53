// After its magic, version and length, a header is a Python dict, written as source code:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }

#include "formats/numpy/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/parse_number.h"
#include "core/sizes.h"
#include "core/text.h"
#include "io/byte_reader.h"
#include "modelkeep/error.h"

namespace modelkeep::numpy {
namespace {

constexpr std::size_t longest_header = std::size_t{1} << 20U;

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    std::set<std::string_view> keys;
    expect("{");
    for_each_until("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second) fail("each key once");
      if (key == "descr") {
        header.description = description();
      } else if (key == "fortran_order") {
        header.fortran_order = take("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = shape();
      } else {
        throw UnsupportedFormat("unknown key " + in_quotes(key), {.field = "header"});
      }
    });
    skip_blanks();
    if (keys.size() != 3 || !rest_.empty()) fail("descr, fortran_order and shape, and nothing more");
    return header;
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    throw CorruptFile(expected_found(wanted, in_quotes(rest_)), {.field = "header"});
  }

  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view word) {
    skip_blanks();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!take(word)) fail(in_quotes(word));
  }

  /// Reads items with commas between them, and perhaps after the last.
  template <class ReadItem>
  void for_each_until(std::string_view closing, const ReadItem& read_item) {
    while (!take(closing)) {
      read_item();
      if (!take(",")) return expect(closing);
    }
  }

  std::string_view quoted() {
    skip_blanks();
    const bool opens = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = opens ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail("text in quotes");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::string_view description() {
    if (take("[")) throw UnsupportedFormat("a structured array cannot be held; save each field as an array");
    return quoted();
  }

  Shape shape() {
    Shape shape;
    expect("(");
    for_each_until(")", [&] {
      const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
      const std::optional<std::size_t> extent = whole_text_as<std::size_t>(digits);
      if (!extent || shape.size() == max_rank) fail(fmt::format("the lengths of up to {} axes", max_rank));
      shape.push_back(*extent);
      rest_.remove_prefix(digits.size());
      take("L");  // Python 2 marks its long integers.
    });
    return shape;
  }

  std::string_view rest_;
};

Bytes next_bytes(PartStream& stream, std::size_t count) {
  if (count > stream.remaining()) throw CorruptFile("the file is cut off", {.field = "header"});
  Bytes bytes(count);
  stream.read(bytes);
  return bytes;
}

}  // namespace

Header read_header(PartStream& stream) {
  const Bytes start = next_bytes(stream, npy_magic.size() + 2);
  if (!text_of(start).starts_with(npy_magic))
    throw CorruptFile(expected_found("the magic of a .npy file", in_quotes(text_of(start))),
                      {.field = "header"});
  const auto major = std::to_integer<unsigned>(start[npy_magic.size()]);
  const auto minor = std::to_integer<unsigned>(start.back());
  if (major < 1 || major > 3 || minor != 0) {
    throw UnsupportedFormat(expected_found("version 1.0, 2.0 or 3.0", fmt::format("{}.{}", major, minor)),
                            {.field = "header"});
  }
  const Bytes length_bytes = next_bytes(stream, major == 1 ? 2 : 4);
  ByteReader reader(length_bytes);
  const std::size_t length =
      major == 1 ? reader.read<std::uint16_t>("length") : reader.read<std::uint32_t>("length");
  if (length > longest_header)
    throw UnsupportedFormat(fmt::format("it is longer than {} bytes", longest_header), {.field = "header"});
  const Bytes text = next_bytes(stream, length);
  Header header = HeaderParser(text_of(text)).parse();
  header.size = start.size() + length_bytes.size() + length;
  return header;
}

}  // namespace modelkeep::numpy
