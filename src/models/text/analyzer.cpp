#include "models/text/analyzer.h"

#include <algorithm>
#include <utility>

#include "models/classical/learned.h"
#include "models/pipeline/step.h"

namespace modelkeep::text {
namespace {

/// The work on a document grows with the square of this.
constexpr std::size_t longest_ngram = 128;

/// Without a pattern, a token is a run of characters between separators, unless it holds a spoiler.
enum Role : std::int32_t { separator, letter, spoiler };

/// Lists where each character of `text` starts, and where the last one ends.
void find_characters(std::string_view text, std::vector<std::size_t>& starts) {
  starts.resize(text.size() + 1);
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    starts[count] = at;
    // The later bytes of a character all start with the bits 10.
    count += (text[at] & 0xC0) != 0x80 ? 1 : 0;
  }
  starts[count] = text.size();
  starts.resize(count + 1);
}

}  // namespace

TextIndex index_terms(Fields& fields, std::string_view name) {
  const auto terms = fields.tensor(name, DType::text, {any_extent}).values<std::string>();
  pipeline::check_width(fields, name, terms.size());
  TextIndex index(terms);
  if (const auto repeat = index.first_repeat())
    refuse_element(fields, name, *repeat, "a text that is not listed twice");
  return index;
}

Analyzer::Analyzer(Fields& fields)
    : cleaner_(fields),
      unit_(static_cast<Unit>(fields.choice("unit", {"token", "character", "character_in_token"}, 0))),
      min_n_(fields.count("min_n", 1, longest_ngram, 1)),
      max_n_(fields.count("max_n", min_n_, longest_ngram, min_n_)),
      pattern_(unit_ != Unit::character && fields.has("token_pattern") ? std::optional(TokenPattern(fields))
                                                                       : std::nullopt),
      symbols_(fields, "symbols", 0, pattern_ ? 255 : spoiler) {
  if (unit_ == Unit::character) return;
  if (!pattern_) min_token_length_ = fields.count("min_token_length", 1, any_extent, 1);
  if (fields.has("stop_words")) stop_words_ = index_terms(fields, "stop_words");
}

void Analyzer::for_each_term(std::string_view document, Workspace& workspace, TermVisitor visit) const {
  const std::string_view text = cleaner_.clean(document, workspace.cleaned);
  if (unit_ == Unit::character) return visit_characters(text, workspace, visit);
  workspace.tokens.clear();
  if (pattern_) {
    find_matches(text, workspace);
  } else {
    find_runs(text, workspace.tokens);
  }
  if (stop_words_) {
    std::erase_if(workspace.tokens, [this](std::string_view token) { return stop_words_->contains(token); });
  }
  if (unit_ == Unit::token) return visit_tokens(workspace, visit);
  visit_characters_in_tokens(workspace, visit);
}

void Analyzer::find_runs(std::string_view text, std::vector<std::string_view>& tokens) const {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    std::size_t end = at;
    std::size_t length = 0;
    std::int32_t roles = 0;
    while (at < text.size()) {
      const std::int32_t role = symbols_[next_character(text, at)];
      if (role == separator) break;
      roles |= role;
      end = at;
      ++length;
    }
    if (length >= min_token_length_ && roles == letter) tokens.emplace_back(text.data() + begin, end - begin);
  }
}

void Analyzer::find_matches(std::string_view text, Workspace& workspace) const {
  find_characters(text, workspace.starts);
  workspace.symbols.resize(workspace.starts.size() - 1);
  std::size_t at = 0;
  for (char& symbol : workspace.symbols) symbol = static_cast<char>(symbols_[next_character(text, at)]);
  pattern_->find_all(workspace.symbols, workspace.matching, [&](std::size_t begin, std::size_t end) {
    workspace.tokens.push_back(
        text.substr(workspace.starts[begin], workspace.starts[end] - workspace.starts[begin]));
  });
}

/// A space stands between the tokens of a term.
void Analyzer::visit_tokens(Workspace& workspace, TermVisitor visit) const {
  if (max_n_ == 1) return visit(workspace.tokens);
  workspace.starts.assign(1, 0);
  for (const std::string_view token : workspace.tokens)
    workspace.starts.push_back(workspace.starts.back() + token.size() + 1);
  workspace.joined.assign(workspace.starts.back(), ' ');
  for (std::size_t i = 0; i < workspace.tokens.size(); ++i)
    std::ranges::copy(workspace.tokens[i], workspace.joined.data() + workspace.starts[i]);
  visit_ngrams(workspace, 1, visit);
}

/// Two or more separators together count as one space. A single one stays as it is.
void Analyzer::visit_characters(std::string_view text, Workspace& workspace, TermVisitor visit) const {
  std::string& joined = workspace.joined;
  joined.clear();
  // `text` has been copied up to `copied`, and the latest run of separators starts at `run`.
  std::size_t copied = 0;
  std::size_t run = 0;
  for (std::size_t at = 0, separators = 0; at < text.size();) {
    const std::size_t begin = at;
    separators = symbols_[next_character(text, at)] == separator ? separators + 1 : 0;
    if (separators == 1) run = begin;
    if (separators == 2) joined.append(text, copied, run - copied).push_back(' ');
    if (separators >= 2) copied = at;
  }
  joined.append(text, copied);
  find_characters(joined, workspace.starts);
  visit_ngrams(workspace, 0, visit);
}

/// Each token gets a space on either side. If it is then still too short for an n-gram, it is a term itself.
void Analyzer::visit_characters_in_tokens(Workspace& workspace, TermVisitor visit) const {
  for (const std::string_view token : workspace.tokens) {
    workspace.joined.assign(1, ' ').append(token).push_back(' ');
    find_characters(workspace.joined, workspace.starts);
    if (workspace.starts.size() <= min_n_) visit(std::array{std::string_view(workspace.joined)});
    visit_ngrams(workspace, 0, visit);
  }
}

/// The last `gap` bytes of each unit only part it from the next one.
void Analyzer::visit_ngrams(Workspace& workspace, std::size_t gap, TermVisitor visit) const {
  const std::vector<std::size_t>& starts = workspace.starts;
  std::size_t count = 0;
  for (std::size_t n = min_n_; n <= max_n_ && n < starts.size(); ++n) {
    for (std::size_t i = 0; i + n < starts.size(); ++i) {
      workspace.terms[count++] = {workspace.joined.data() + starts[i], starts[i + n] - starts[i] - gap};
      if (count == workspace.terms.size()) visit(std::span(workspace.terms).first(std::exchange(count, 0)));
    }
  }
  visit(std::span(workspace.terms).first(count));
}

}  // namespace modelkeep::text
