// Answers requests that come as JSON Lines. The lines that have arrived are scored together. A model refuses
// a whole block for one bad row, so after a refusal the block is halved until the bad row stands alone, and
// then grows again. Rows are always answered in order, and a refused block does not move a reservoir, so
// every good line gets the answer that it would get if the bad ones had never been sent.

#include <algorithm>
#include <utility>
#include <variant>

#include "core/function_ref.h"
#include "core/table_rows.h"
#include "core/work_scope.h"
#include "io/json_lines/reader.h"
#include "io/json_lines/writer.h"
#include "modelkeep/scorer.h"

namespace modelkeep {
namespace {

/// Hands a Scorer the rows that it is to try next.
class OfferedRows final : public TableReader {
 public:
  OfferedRows(std::size_t copied_columns, std::function<InvalidInput(const InvalidCell&)> locate)
      : copied_columns_(copied_columns), locate_(std::move(locate)) {}

  void offer(Table rows) { rows_ = std::move(rows); }
  /// Whether the scorer has asked for rows when none were offered.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  [[nodiscard]] Table next() override {
    has_ended_ = rows_.rows() == 0;
    return std::exchange(rows_, {});
  }
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const override { return locate_(error); }
  [[nodiscard]] std::size_t copied_columns() const noexcept override { return copied_columns_; }
  [[nodiscard]] Container container() const noexcept override { return Container::data_frame; }

 private:
  std::size_t copied_columns_;
  std::function<InvalidInput(const InvalidCell&)> locate_;
  Table rows_;
  bool has_ended_ = false;
};

/// Puts the answers to a batch's rows and the errors of its other lines back into the order of the lines.
class OrderedReplies {
 public:
  using Send = std::function<void(std::string_view)>;
  using ErrorLine = FunctionRef<std::string(std::size_t line, const Error& error)>;

  OrderedReplies(const jsonl::Batch& batch, ErrorLine error_line, const Send& send)
      : batch_(&batch), refusals_(batch.refusals), error_line_(error_line), send_(&send) {}

  /// The first row that has no reply yet.
  [[nodiscard]] std::size_t row() const { return row_; }

  /// Takes the replies to the next `count` rows.
  void add(std::string_view lines, std::size_t count) {
    constexpr std::size_t enough_to_send = std::size_t{1} << 20U;
    const std::size_t end = row_ + count;
    for (; row_ < end && !refusals_.empty(); ++row_) {
      add_refusals_above(batch_->line_of_row[row_]);
      const std::size_t size = lines.find('\n') + 1;
      waiting_ += lines.substr(0, size);
      lines.remove_prefix(size);
    }
    waiting_ += lines;
    row_ = end;
    if (waiting_.size() > enough_to_send) (*send_)(std::exchange(waiting_, {}));
  }

  void finish() {
    add_refusals_above(batch_->lines.size());
    if (!waiting_.empty()) (*send_)(waiting_);
  }

 private:
  void add_refusals_above(std::size_t line) {
    for (; !refusals_.empty() && refusals_.front().line < line; refusals_ = refusals_.subspan(1))
      waiting_ += error_line_(refusals_.front().line, refusals_.front().error);
  }

  const jsonl::Batch* batch_;
  std::span<const jsonl::Refusal> refusals_;
  ErrorLine error_line_;
  const Send* send_;
  std::size_t row_ = 0;
  std::string waiting_;
};

/// The scorer's next answers, or else why it refuses the offered rows.
std::variant<Table, Error> answers_or_refusal(Scorer& scorer, OfferedRows& offered) {
  try {
    return scorer.next(&offered);
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::cancelled || error.category() == ErrorCategory::io) throw;
    return error;
  }
}

}  // namespace

std::size_t JsonLinesReader::serve(Scorer& scorer, const std::function<void(std::string_view)>& reply) {
  State& reader = *state_;
  const WorkScope scope(reader.work());
  const std::size_t json_columns = reader.wanted().copies_json ? copied_columns() : 0;
  OfferedRows offered(copied_columns(), [&](const InvalidCell& error) { return reader.with_key(error); });
  std::size_t errors = 0;
  const auto error_line = [&](std::size_t line, const Error& error) {
    ++errors;
    return jsonl::error_line(reader.copied_from(line), reader.at_line(line, error, "").what());
  };
  for (const jsonl::Batch* batch = nullptr; !(batch = &reader.read(jsonl::BadLines::go_on))->lines.empty();) {
    OrderedReplies replies(*batch, error_line, reply);
    const std::size_t rows = batch->rows.rows();
    // The rows up to `offered_end` are with the scorer, which may answer them in several parts.
    for (std::size_t size = rows, offered_end = 0; replies.row() < rows;) {
      if (offered_end == replies.row()) {
        offered_end = std::min(replies.row() + size, rows);
        offered.offer(slice_rows(batch->rows, replies.row(), offered_end - replies.row()));
      }
      const std::variant<Table, Error> result = answers_or_refusal(scorer, offered);
      if (offered.has_ended()) throw InvalidInput("a Scorer with `steps` answers no row, so it cannot serve");
      if (const Table* answers = std::get_if<Table>(&result)) {
        reader.keep_keys();
        replies.add(to_json_lines(*answers, json_columns), answers->rows());
        size = std::min(2 * size, rows);
        continue;
      }
      size = std::max<std::size_t>((offered_end - replies.row()) / 2, 1);
      if (offered_end == replies.row() + 1)
        replies.add(error_line(batch->line_of_row[replies.row()], std::get<Error>(result)), 1);
      offered_end = replies.row();
    }
    replies.finish();
  }
  // The end of the rows is when the scorer gives the warnings that count them.
  (void)scorer.next(&offered);
  return errors;
}

}  // namespace modelkeep
