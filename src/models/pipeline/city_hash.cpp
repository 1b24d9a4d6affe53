// The hash has a formula for each range of lengths. None of the constants or rotations can be explained or
// changed: they are its definition.

#include "models/pipeline/city_hash.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace modelkeep::pipeline {
namespace {

using Word = std::uint64_t;

constexpr std::array<Word, 4> primes = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f,
                                        0xc949d7c7509e6557};

template <class T = Word>
Word word_at(std::string_view text, std::size_t offset) {
  T word = 0;
  std::memcpy(&word, text.data() + offset, sizeof word);
  return word;
}

template <class T = Word>
Word word_before_end(std::string_view text, std::size_t distance) {
  return word_at<T>(text, text.size() - distance);
}

Word fold_high_bits(Word word) { return word ^ (word >> 47U); }

Word join_words(Word low, Word high) {
  constexpr Word multiplier = 0x9ddfea08eb382d69;
  return fold_high_bits((high ^ fold_high_bits((low ^ high) * multiplier)) * multiplier) * multiplier;
}

Word hash_to_3_bytes(std::string_view text) {
  if (text.empty()) return primes[2];
  const Word front = word_at<std::uint8_t>(text, 0) + (word_at<std::uint8_t>(text, text.size() / 2) << 8U);
  const Word back = text.size() + (word_before_end<std::uint8_t>(text, 1) << 2U);
  return fold_high_bits((front * primes[2]) ^ (back * primes[3])) * primes[2];
}

Word hash_to_8_bytes(std::string_view text) {
  return join_words(text.size() + (word_at<std::uint32_t>(text, 0) << 3U),
                    word_before_end<std::uint32_t>(text, 4));
}

Word hash_to_16_bytes(std::string_view text) {
  const Word last = word_before_end(text, 8);
  return last ^ join_words(word_at(text, 0), std::rotr(last + text.size(), static_cast<int>(text.size())));
}

Word hash_to_32_bytes(std::string_view text) {
  const Word first = word_at(text, 0) * primes[1];
  const Word second = word_at(text, 8);
  const Word last = word_before_end(text, 8) * primes[2];
  return join_words(
      std::rotr(first - second, 43) + std::rotr(last, 30) + (word_before_end(text, 16) * primes[0]),
      first + std::rotr(second ^ primes[3], 20) - last + text.size());
}

struct WordPair {
  Word low;
  Word high;
};

/// Mixes `start` with the last three words of 32 bytes.
WordPair mix_half(std::string_view half, Word start) {
  const Word last = word_at(half, 24);
  const Word with_second = start + word_at(half, 8);
  const Word with_third = with_second + word_at(half, 16);
  return {with_third + last, std::rotr(start + last, 52) + std::rotr(start, 37) + std::rotr(with_second, 7) +
                                 std::rotr(with_third, 31)};
}

Word hash_to_64_bytes(std::string_view text) {
  const std::string_view end = text.substr(text.size() - 32);
  const WordPair front = mix_half(text, word_at(text, 0) + ((text.size() + word_at(end, 16)) * primes[0]));
  const WordPair back = mix_half(end, word_at(text, 16) + word_at(end, 0));
  const Word both =
      fold_high_bits(((front.low + back.high) * primes[2]) + ((back.low + front.high) * primes[0]));
  return fold_high_bits((both * primes[0]) + front.high) * primes[2];
}

/// Mixes 32 bytes into a pair of words.
WordPair absorb(std::string_view bytes, WordPair seed) {
  const Word last = word_at(bytes, 24);
  const Word start = seed.low + word_at(bytes, 0);
  const Word sum = start + word_at(bytes, 8) + word_at(bytes, 16);
  return {sum + last, std::rotr(seed.high + start + last, 21) + std::rotr(sum, 44) + start};
}

/// The state starts from the last 64 bytes, and then takes in every whole 64 that do not reach the end.
Word hash_long_text(std::string_view text) {
  const std::size_t size = text.size();
  Word middle = word_before_end(text, 16) ^ primes[1];
  WordPair front = absorb(text.substr(size - 64), {size, middle});
  WordPair back = absorb(text.substr(size - 32), {size * primes[1], primes[0]});
  Word trailing = (word_before_end(text, 56) ^ primes[0]) + (fold_high_bits(front.high) * primes[1]);
  Word leading = std::rotr(trailing + word_at(text, 0), 39) * primes[1];
  middle = std::rotr(middle, 33) * primes[1];
  for (; text.size() > 64; text.remove_prefix(64)) {
    leading = (std::rotr(leading + middle + front.low + word_at(text, 16), 37) * primes[1]) ^ back.high;
    middle = (std::rotr(middle + front.high + word_at(text, 48), 42) * primes[1]) ^ front.low;
    trailing = std::rotr(trailing ^ back.low, 33);
    front = absorb(text, {front.high * primes[1], leading + back.low});
    back = absorb(text.substr(32), {trailing + back.high, middle});
    std::swap(leading, trailing);
  }
  return join_words(join_words(front.low, back.low) + (fold_high_bits(middle) * primes[1]) + trailing,
                    join_words(front.high, back.high) + leading);
}

}  // namespace

std::uint64_t city_hash(std::string_view text) {
  if (text.size() <= 3) return hash_to_3_bytes(text);
  if (text.size() <= 8) return hash_to_8_bytes(text);
  if (text.size() <= 16) return hash_to_16_bytes(text);
  if (text.size() <= 32) return hash_to_32_bytes(text);
  return text.size() <= 64 ? hash_to_64_bytes(text) : hash_long_text(text);
}

}  // namespace modelkeep::pipeline
