#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/model.h"

namespace modelkeep::fuzz {

/// Fields of other models, with which a forgery can gain an optional field or a valid value.
class SpareFields {
 public:
  explicit SpareFields(const std::map<std::string, Model>& models);

  /// Every field that stood in one record with a field of this name, which is among them.
  [[nodiscard]] std::span<const Field* const> beside(const std::string& name) const;

 private:
  void gather(const Record& record);

  std::map<std::string, std::vector<const Field*>> neighbours_;
};

/// `fields` after the edits that `script` spells. Checksums stop a fuzzer's changes to a portable file before
/// they reach a kind's validation, but anyone can write a file whose checksums hold. A text that is edited
/// most often becomes `word`.
[[nodiscard]] Record forge(const Record& fields, std::span<const std::byte> script, const SpareFields& spares,
                           std::string_view word);

}  // namespace modelkeep::fuzz
