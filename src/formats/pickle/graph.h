#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/arrays/allowance.h"
#include "formats/pickle/node.h"
#include "io/byte_reader.h"

namespace modelkeep::pickle {

/// What one value is taken to cost in memory, without its text.
inline constexpr std::size_t value_bytes = 64;

/// The nodes of the pickles in one file. They point into the pickles' bytes, which must outlive the graph.
class Graph {
 public:
  Graph();

  /// Call it before reading a pickle of `size` bytes into memory. The allowance grows only with the
  /// `stored_size` that they take in the file, and pays for the bytes themselves.
  void allow_for(std::uint64_t size, std::uint64_t stored_size);
  [[nodiscard]] arrays::Allowance& allowance() { return allowance_; }

  /// Reads one pickle of any protocol, and leaves the reader just after it. Throws CorruptFile or
  /// UnsupportedFormat, and then `globals` has those that came before the fault.
  const Node& read(ByteReader& reader);

  /// Every global that the pickles name, once each and in order, even those that no result refers to. The
  /// names are those of Python 3 and NumPy 1, whichever the file uses.
  [[nodiscard]] const std::vector<std::string_view>& globals() const { return globals_; }
  /// Every node of type `persistent`.
  [[nodiscard]] const Nodes& persistent_ids() const { return persistent_ids_; }

  // For the machine.
  Node& add(Node node);
  Node& global(std::string_view module, std::string_view name, std::size_t offset);
  /// Keeps text that is not in the pickle as it stands.
  std::string_view keep(std::string text);

 private:
  arrays::Allowance allowance_;
  std::deque<Node> nodes_;
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, Node*> global_nodes_;
  std::vector<std::string_view> globals_;
  Nodes persistent_ids_;
};

}  // namespace modelkeep::pickle
