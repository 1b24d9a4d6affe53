#include "fuzz/mutation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <limits>

#include "core/numbers.h"
#include "core/text.h"

namespace modelkeep::fuzz {
namespace {

constexpr auto edge_texts = std::to_array<std::string_view>({"0",
                                                             "-1",
                                                             "-0.0",
                                                             "0.5",
                                                             "255",
                                                             "256",
                                                             "65536",
                                                             "1048576",
                                                             "16777217",
                                                             "2147483647",
                                                             "2147483648",
                                                             "-2147483648",
                                                             "4294967295",
                                                             "4294967296",
                                                             "9007199254740993",
                                                             "9223372036854775807",
                                                             "-9223372036854775808",
                                                             "18446744073709551615",
                                                             "1e38",
                                                             "1e39",
                                                             "1e308",
                                                             "1e999",
                                                             "1e-320",
                                                             "nan",
                                                             "inf"});
constexpr auto plain_values =
    std::to_array<std::string_view>({"null", "true", "false", "0", "1.5", "\"\"", "[]", "{}", "[0]", "[[]]",
                                     "[1,2]", "NaN", "-Infinity", R"("\u00e9\ud83d\ude00\n")"});
constexpr std::array edge_reals{0.0,    -0.0,  1.0,      -1.0,      0.5,
                                1e-320, 1e308, infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 32) >= 'a' && (letter | 32) <= 'z'; }
bool is_in_number(char letter) { return is_digit(letter) || letter == '.' || letter == '-'; }
bool is_in_word(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; }

template <class T>
std::string raw(T value) {
  return std::string(text_of(std::as_bytes(std::span(&value, 1))));
}

}  // namespace

Mutator::Mutator(const Target& target, const std::filesystem::path& dictionary, Blind blind)
    : target_(target), words_{"a"}, blind_(blind) {
  std::ifstream lines(dictionary);
  for (std::string line; std::getline(lines, line);) words_.push_back(line.substr(1, line.size() - 2));
}

std::size_t Mutator::change(std::span<std::uint8_t> room, std::size_t size, unsigned seed) {
  random_.seed(seed);
  const std::size_t title = target_.has_title ? text_of(std::as_bytes(room.first(size))).find('\n') + 1 : 0;
  const std::span body = room.subspan(title);
  size -= title;
  if (body.empty()) return title;
  if (size == 0 || below(target_.spelling == Spelling::offsets ? 16 : 4) == 0) {
    size = blind_(body.data(), size, body.size());
  } else {
    bytes_.assign(text_of(std::as_bytes(body.first(size))));
    (target_.spelling == Spelling::text) == (below(8) > 0) ? change_text() : change_bytes();
    if (target_.spelling != Spelling::offsets || bytes_.size() == size) {
      size = std::min(bytes_.size(), body.size());
      std::memcpy(body.data(), bytes_.data(), size);
    } else {
      body[below(size)] = static_cast<std::uint8_t>(below(256));
    }
  }
  if (target_.repair != nullptr && below(32) > 0) target_.repair(std::as_writable_bytes(body.first(size)));
  return title + size;
}

Mutator::Piece Mutator::any_run(bool (*starts)(char), bool (*within)(char)) {
  const auto found =
      std::find_if(bytes_.begin() + static_cast<std::ptrdiff_t>(below(bytes_.size())), bytes_.end(), starts);
  auto begin = static_cast<std::size_t>(found - bytes_.begin());
  std::size_t end = begin;
  while (begin > 0 && within(bytes_[begin - 1])) --begin;
  while (end < bytes_.size() && within(bytes_[end])) ++end;
  return {begin, end - begin};
}

Mutator::Piece Mutator::any_value() {
  const std::size_t begin = bytes_.find_first_of(":,[{(", below(bytes_.size())) + 1;
  std::size_t end = begin;
  for (int depth = 0; end < bytes_.size(); ++end) {
    const char letter = bytes_[end];
    if (letter == '[' || letter == '{' || letter == '(') ++depth;
    if (letter == ']' || letter == '}' || letter == ')') --depth;
    if (depth < 0 || (depth == 0 && (letter == ',' || letter == '\n'))) break;
  }
  return {begin, end - begin};
}

Mutator::Piece Mutator::any_line() {
  const std::size_t begin = bytes_.find('\n', below(bytes_.size())) + 1;
  return {begin, std::min(bytes_.find('\n', begin), bytes_.size()) - begin};
}

void Mutator::change_text() {
  const Piece piece = bytes_.find('\n') != std::string::npos && below(2) == 0 ? any_line() : any_value();
  switch (below(8)) {
    case 0: bytes_.replace(piece.at, piece.size, any_of(plain_values)); break;
    case 1: bytes_.replace(piece.at, piece.size, copy_of(any_value())); break;
    case 2:
    case 3: drop_or_repeat(piece); break;
    case 4:
    case 5: replace_word(); break;
    default: replace_number();
  }
}

void Mutator::replace_number() {
  const Piece number = any_run(is_digit, is_in_number);
  bytes_.replace(number.at, number.size,
                 below(2) == 0 ? std::to_string(below(10)) : std::string(any_of(edge_texts)));
}

void Mutator::replace_word() {
  const std::string word = below(4) == 0 ? copy_of(any_run(is_letter, is_in_word)) : any_of(words_);
  const Piece old = any_run(is_letter, is_in_word);
  bytes_.replace(old.at, old.size, word);
  if (target_.spelling == Spelling::text) return;
  // A binary format most often puts a text's length just before it, in one of these widths.
  for (const std::size_t back : {1U, 4U, 8U}) {
    if (back <= old.at && bytes_[old.at - back] == static_cast<char>(old.size))
      bytes_[old.at - back] = static_cast<char>(word.size());
  }
}

void Mutator::drop_or_repeat(Piece piece) {
  // The separator before it goes with it.
  if (piece.at > 0) piece = {piece.at - 1, piece.size + 1};
  if (below(2) == 0) {
    bytes_.erase(piece.at, piece.size);
  } else {
    bytes_.insert(piece.at, copy_of(piece));
  }
}

void Mutator::change_bytes() {
  // Next to 0 or to a power of two.
  const std::uint64_t edge = (below(2) == 0 ? below(8) : std::uint64_t{1} << below(64)) - below(2);
  std::string integer = raw(edge).substr(0, std::size_t{1} << below(4));
  if (below(8) == 0) std::ranges::reverse(integer);
  const double real = any_of(edge_reals);
  switch (below(8)) {
    case 0: overwrite(raw(real)); break;
    case 1: overwrite(raw(static_cast<float>(real))); break;
    case 2: overwrite(copy_of({below(bytes_.size()), 1 + below(16)})); break;
    case 3: {
      char& byte = bytes_[below(bytes_.size())];
      byte = static_cast<char>(byte + static_cast<int>(below(9)) - 4);
      break;
    }
    case 4: {
      std::string varint;
      std::uint64_t left = edge;
      for (; left >= 128; left >>= 7U) varint += static_cast<char>(left | 128U);
      bytes_.replace(below(bytes_.size()), 1, varint + static_cast<char>(left));
      break;
    }
    default: overwrite(integer);
  }
}

void Mutator::overwrite(std::string_view with) {
  std::size_t at = below(bytes_.size());
  if (target_.spelling == Spelling::offsets && below(2) == 0) at -= at % std::bit_floor(with.size());
  with = with.substr(0, bytes_.size() - at);
  bytes_.replace(at, with.size(), with);
}

}  // namespace modelkeep::fuzz
