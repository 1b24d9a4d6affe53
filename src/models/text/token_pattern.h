#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/fields.h"
#include "core/function_ref.h"

struct pcre2_real_code_8;
struct pcre2_real_match_context_8;
struct pcre2_real_match_data_8;

namespace modelkeep::text {

/// A regular expression in PCRE2's syntax that finds the tokens of a document. It does not see the document
/// itself, but one byte for each character: its symbol, which the model's table gives. Characters that the
/// source's pattern does not tell apart share a symbol. So nothing depends on PCRE2's ideas of Unicode.
class TokenPattern {
 public:
  /// Reads the field `token_pattern`.
  explicit TokenPattern(Fields& fields);

  /// What PCRE2 needs while it matches. One thread may use it for any number of documents.
  struct Workspace {
    std::shared_ptr<pcre2_real_match_data_8> data;
    std::shared_ptr<pcre2_real_match_context_8> context;
  };

  /// Calls `found(begin, end)` for each match from left to right, or for its group if the pattern has one.
  /// Throws InvalidInput if that takes more time or memory than a document of this length is allowed.
  void find_all(std::string_view symbols, Workspace& workspace,
                FunctionRef<void(std::size_t, std::size_t)> found) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
  bool has_group_ = false;
};

}  // namespace modelkeep::text
