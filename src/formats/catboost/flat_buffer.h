#pragma once

// Reads FlatBuffers without a schema, checking every offset. A buffer starts with the offset of its root
// table. A table starts with the distance back to a list that says where each of its numbered slots lies, or
// that it is absent. A slot holds a number, or the offset of a vector, a string or another table.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace modelkeep::catboost {

/// A slot's number, and its name for errors, which must outlive the buffer.
struct Slot {
  std::size_t number;
  std::string_view name;
};

class FlatTable;

/// Borrows its bytes, and must outlive its tables. Every failure is a CorruptFile.
class FlatBuffer {
 public:
  /// `file_offset` is where the bytes lie in their file.
  FlatBuffer(std::span<const std::byte> bytes, std::size_t file_offset);

  [[nodiscard]] FlatTable root(std::string path);

 private:
  friend class FlatTable;

  std::span<const std::byte> bytes_;
  std::size_t file_offset_;
  /// How many more bytes of vectors may be read. Many slots can point at one vector, so without this a small
  /// file could be read as a huge one.
  std::size_t allowance_;

  /// How a table was reached. Its path is spelled out only for an error.
  struct Route {
    std::size_t parent;
    std::string_view slot_name;
    /// Its position, if it is in a vector of tables.
    std::optional<std::size_t> index;
  };
  [[nodiscard]] std::string path_of(std::size_t route) const;
  /// The first is the root's, whose path is `root_path_`.
  std::vector<Route> routes_ = std::vector<Route>(1);
  std::string root_path_;
};

class FlatTable {
 public:
  [[nodiscard]] bool has(Slot slot) const { return position_of(slot) != 0; }
  /// One more than the number of the last slot that the table may have.
  [[nodiscard]] std::size_t slot_count() const { return slot_count_; }

  template <class T>
  [[nodiscard]] T number(Slot slot, T otherwise = {}) const {
    const std::size_t position = position_of(slot);
    return position == 0 ? otherwise : read<T>(slot, position);
  }

  // An absent vector or string is empty.

  [[nodiscard]] std::span<const std::byte> vector_bytes(Slot slot, std::size_t item_bytes) const;
  template <class T>
  [[nodiscard]] std::vector<T> vector(Slot slot) const {
    const auto bytes = vector_bytes(slot, sizeof(T));
    std::vector<T> items(bytes.size() / sizeof(T));
    if (!items.empty()) std::memcpy(items.data(), bytes.data(), bytes.size());
    return items;
  }
  [[nodiscard]] std::string_view text(Slot slot) const;
  [[nodiscard]] std::vector<std::string_view> texts(Slot slot) const;
  [[nodiscard]] std::vector<FlatTable> tables(Slot slot) const;
  /// A table that must be there.
  [[nodiscard]] FlatTable table(Slot slot) const;

  [[noreturn]] void fail(Slot slot, std::string problem) const;

 private:
  friend class FlatBuffer;
  FlatTable(FlatBuffer& buffer, std::size_t position, std::size_t route);
  [[nodiscard]] FlatTable child(Slot slot, std::size_t position, std::optional<std::size_t> index) const;

  /// Where the slot's value lies, or 0 if it is absent.
  [[nodiscard]] std::size_t position_of(Slot slot) const;
  [[nodiscard]] std::span<const std::byte> bytes_at(Slot slot, std::size_t position, std::size_t size) const;
  template <class T>
  [[nodiscard]] T read(Slot slot, std::size_t position) const {
    T value;
    std::memcpy(&value, bytes_at(slot, position, sizeof value).data(), sizeof value);
    return value;
  }
  /// Where the offset at `position` leads.
  [[nodiscard]] std::size_t follow(Slot slot, std::size_t position) const;
  /// The items of the vector to which the offset at `position` leads.
  [[nodiscard]] std::span<const std::byte> items_from(Slot slot, std::size_t position,
                                                      std::size_t item_bytes) const;
  /// Where each offset lies, in a vector of them.
  [[nodiscard]] std::vector<std::size_t> offset_positions(Slot slot) const;

  FlatBuffer* buffer_;
  std::size_t position_;
  std::size_t route_;
  std::size_t first_slot_ = 0;
  std::size_t slot_count_ = 0;
};

}  // namespace modelkeep::catboost
