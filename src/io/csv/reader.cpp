// CsvReader is the public face of this folder. A file is read by one Reading (reading.h), and a pipe whose
// rows are wanted as they arrive by an EarlyReading (early_reading.h).

#include <memory>
#include <optional>
#include <utility>

#include "core/error_place.h"
#include "core/work_scope.h"
#include "io/csv/early_reading.h"
#include "io/csv/reading.h"
#include "modelkeep/csv.h"

namespace modelkeep {

class CsvReader::State {
 public:
  template <class Input>
  State(Input& input, std::string name, const CsvOptions& options)
      : name_(std::move(name)), work_(options.work) {
    guarded([&] {
      input_ = input_from(input);
      request_.emplace(options, name_, input_->size());
      if (options.as_rows_arrive && !input_->size()) {
        early_ = std::make_unique<csv::EarlyReading>(*input_, *request_);
      } else {
        csv::TextStart start(*input_, csv::Pace::whole_blocks);
        plain_ = std::make_unique<csv::Reading>(start, *request_);
      }
    });
    headings_ = reading().layout().headings;
    copied_columns_ = options.verbatim.size();
  }

  Table read(bool everything) {
    Table rows;
    guarded([&] {
      if (plain_) {
        rows = everything ? plain_->rest() : plain_->next();
      } else {
        rows = everything ? early_->rest() : early_->next();
        if (headings_ != reading().layout().headings) headings_ = reading().layout().headings;
      }
    });
    return rows;
  }

  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }
  [[nodiscard]] std::size_t input_columns() const { return reading().selected().size() - copied_columns_; }
  [[nodiscard]] std::size_t copied_columns() const { return copied_columns_; }

  [[nodiscard]] std::optional<std::size_t> position(std::size_t column) const {
    const std::vector<csv::Selected>& selected = reading().selected();
    if (column >= selected.size() || selected[column].spec.type == ColumnType::unused) return std::nullopt;
    return selected[column].position;
  }

  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const { return reading().locate(error); }

 private:
  [[nodiscard]] const csv::Reading& reading() const { return plain_ ? *plain_ : early_->current(); }

  /// Runs `action` under the reader's options, and names the input in any error.
  template <class Action>
  void guarded(const Action& action) {
    const WorkScope scope(work_);
    try {
      action();
    } catch (Error& error) {
      name_file(error, name_);
      throw;
    }
  }

  std::string name_;
  WorkOptions work_;
  std::unique_ptr<ByteInput> input_;
  std::optional<csv::Request> request_;
  /// One of these two is set.
  std::unique_ptr<csv::Reading> plain_;
  std::unique_ptr<csv::EarlyReading> early_;
  /// A copy, since the caller's reference must outlast an EarlyReading's change of Reading.
  std::vector<std::string> headings_;
  std::size_t copied_columns_ = 0;
};

CsvReader::CsvReader(const std::filesystem::path& path, const CsvOptions& options)
    : state_(std::make_unique<State>(path, path.string(), options)) {}
CsvReader::CsvReader(std::istream& input, std::string name, const CsvOptions& options)
    : state_(std::make_unique<State>(input, std::move(name), options)) {}
CsvReader::~CsvReader() = default;

const std::vector<std::string>& CsvReader::headings() const noexcept { return state_->headings(); }
std::optional<std::size_t> CsvReader::position(std::size_t column) const noexcept {
  return state_->position(column);
}
std::size_t CsvReader::input_columns() const noexcept { return state_->input_columns(); }
std::size_t CsvReader::copied_columns() const noexcept { return state_->copied_columns(); }
Table CsvReader::next() { return state_->read(false); }
Table CsvReader::rest() { return state_->read(true); }
InvalidInput CsvReader::locate(const InvalidCell& error) const { return state_->locate(error); }

Table read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return CsvReader(path, options).rest();
}

}  // namespace modelkeep
