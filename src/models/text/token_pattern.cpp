// A pattern can take quadratic or exponential time. PCRE2's own limit does not prevent that, because it
// starts afresh at each position of the text and leaves out the characters that a repeat runs over. So PCRE2
// is asked to call back before every item of the pattern, and the work is counted here, for the whole
// document.
//
// PCRE2 only interprets the pattern. Its JIT compiler would make machine code of what a file says.

#include "models/text/token_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cstdint>
#include <limits>
#include <new>
#include <string>

#include "modelkeep/error.h"

namespace modelkeep::text {
namespace {

// A unit of work is one character that the matcher moves over, and takes about a nanosecond.
constexpr std::size_t work_of_an_item = 16;
constexpr std::size_t work_for_any_document = std::size_t{1} << 28U;
constexpr std::size_t work_for_each_character = 4096;
constexpr std::uint32_t max_backtracking_kibibytes = 64 << 10;

struct Budget {
  std::size_t left;
  std::size_t position = 0;
};

int spend(pcre2_callout_block* block, void* data) {
  Budget& budget = *static_cast<Budget*>(data);
  const auto [low, high] = std::minmax(budget.position, block->current_position);
  const std::size_t work = work_of_an_item + (high - low);
  if (work > budget.left) return PCRE2_ERROR_CALLOUT;
  budget = {budget.left - work, block->current_position};
  return 0;
}

std::string pcre2_message(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

PCRE2_SPTR as_units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

TokenPattern::Workspace make_workspace() {
  TokenPattern::Workspace made{{pcre2_match_data_create(2, nullptr), pcre2_match_data_free},
                               {pcre2_match_context_create(nullptr), pcre2_match_context_free}};
  if (!made.data || !made.context) throw std::bad_alloc();
  pcre2_set_heap_limit(made.context.get(), max_backtracking_kibibytes);
  pcre2_set_match_limit(made.context.get(), std::numeric_limits<std::uint32_t>::max());
  return made;
}

}  // namespace

TokenPattern::TokenPattern(Fields& fields) {
  const std::string_view pattern = fields.text("token_pattern");
  // PCRE2 may not rewrite the pattern, so that the work counted does not depend on its version.
  constexpr std::uint32_t options = PCRE2_AUTO_CALLOUT | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_DOTSTAR_ANCHOR |
                                    PCRE2_NEVER_UTF | PCRE2_NEVER_UCP;
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(as_units(pattern), pattern.size(), options, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) fields.fail("token_pattern", pcre2_message(error));
  const auto count_of = [this](std::uint32_t what) {
    std::uint32_t count = 0;
    pcre2_pattern_info(code_.get(), what, &count);
    return count;
  };
  if (count_of(PCRE2_INFO_CAPTURECOUNT) > 1 || count_of(PCRE2_INFO_BACKREFMAX) > 0)
    fields.refuse("token_pattern", "a pattern with at most one group, and no reference back to it");
  has_group_ = count_of(PCRE2_INFO_CAPTURECOUNT) == 1;
}

void TokenPattern::find_all(std::string_view symbols, Workspace& workspace,
                            FunctionRef<void(std::size_t, std::size_t)> found) const {
  if (!workspace.data) workspace = make_workspace();
  Budget budget{.left = work_for_any_document + (work_for_each_character * symbols.size())};
  pcre2_set_callout(workspace.context.get(), spend, &budget);
  const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(workspace.data.get());
  std::uint32_t options = 0;
  for (std::size_t from = 0;; from = ends[1]) {
    const int result = pcre2_match(code_.get(), as_units(symbols), symbols.size(), from, options,
                                   workspace.data.get(), workspace.context.get());
    if (result == PCRE2_ERROR_NOMATCH) return;
    if (result == PCRE2_ERROR_CALLOUT || result == PCRE2_ERROR_HEAPLIMIT)
      throw InvalidInput("the token pattern backtracks too much on this document");
    if (result < 0) throw InvalidInput("the token pattern fails on this document: " + pcre2_message(result));
    // A group that took no part in the match is an empty token.
    const std::size_t pair = has_group_ ? 2 : 0;
    const bool is_unset = has_group_ && result == 1;
    // Only PCRE2's verbs, such as (*ACCEPT) in a lookbehind, could lead to this.
    if (ends[1] < from || (!is_unset && ends[pair] > ends[pair + 1]))
      throw InvalidInput("the token pattern gives a match that ends before it starts");
    found(is_unset ? 0 : ends[pair], is_unset ? 0 : ends[pair + 1]);
    // An empty match may follow one that is not empty, but the same empty match is not found twice.
    options = ends[0] == ends[1] ? PCRE2_NOTEMPTY_ATSTART : 0;
  }
}

}  // namespace modelkeep::text
