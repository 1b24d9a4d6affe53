#pragma once

// Cuts a document into terms, which are what a vectorizer counts. The document is cleaned first (cleaner.h).
// It is then split into units, which are tokens or single characters, and a term is a run of consecutive
// units: an n-gram.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "models/text/character_table.h"
#include "models/text/cleaner.h"
#include "models/text/token_pattern.h"
#include "models/text_index.h"

namespace modelkeep::text {

/// Reads the field `name`, a vector of distinct texts.
[[nodiscard]] TextIndex index_terms(Fields& fields, std::string_view name);

class Analyzer {
 public:
  explicit Analyzer(Fields& fields);

  /// Memory that one thread reuses from document to document.
  struct Workspace {
    std::string cleaned;
    std::string symbols;
    std::vector<std::string_view> tokens;
    /// The units end to end, so that every term is a part of this text.
    std::string joined;
    /// Where each unit or character starts in a text, and then where the last one ends.
    std::vector<std::size_t> starts;
    std::array<std::string_view, 64> terms;
    TokenPattern::Workspace matching;
  };
  using TermVisitor = FunctionRef<void(std::span<const std::string_view> terms)>;

  /// Gives `visit` each term as often as it occurs, several at a time. Throws InvalidInput.
  void for_each_term(std::string_view document, Workspace& workspace, TermVisitor visit) const;

 private:
  enum class Unit : std::uint8_t { token, character, character_in_token };

  void find_runs(std::string_view text, std::vector<std::string_view>& tokens) const;
  void find_matches(std::string_view text, Workspace& workspace) const;
  void visit_tokens(Workspace& workspace, TermVisitor visit) const;
  void visit_characters(std::string_view text, Workspace& workspace, TermVisitor visit) const;
  void visit_characters_in_tokens(Workspace& workspace, TermVisitor visit) const;
  void visit_ngrams(Workspace& workspace, std::size_t gap, TermVisitor visit) const;

  Cleaner cleaner_;
  Unit unit_;
  std::size_t min_n_;
  std::size_t max_n_;
  std::optional<TokenPattern> pattern_;
  /// With a pattern, the byte that stands for each character. Otherwise each character's Role.
  CharacterTable symbols_;
  std::size_t min_token_length_ = 1;
  std::optional<TextIndex> stop_words_;
};

}  // namespace modelkeep::text
