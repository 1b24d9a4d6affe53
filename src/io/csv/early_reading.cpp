#include "io/csv/early_reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <tuple>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/checksum.h"

namespace modelkeep::csv {
namespace {

using Clock = std::chrono::steady_clock;

/// The rest of a table that is being piped whole comes within this time, and it is then read just as a file.
constexpr std::chrono::milliseconds time_to_gather(20);
/// A writer that waits for an answer which is not coming hears why after this long.
constexpr std::chrono::milliseconds silent_wait(1000);

std::chrono::milliseconds time_until(Clock::time_point deadline) {
  return std::max(std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()),
                  std::chrono::milliseconds(0));
}

bool has_same_columns(const Reading& old, const Reading& fresh) {
  return std::ranges::equal(old.selected(), fresh.selected(), [](const Selected& one, const Selected& other) {
    return one.position == other.position && one.spec.name == other.spec.name &&
           one.spec.type == other.spec.type;
  });
}

constexpr std::string_view other_start =
    "that the data starts elsewhere; leave out any title, and give --header or --no-header (in C++, the "
    "option `has_header`)";

std::string_view change_between(const Reading& old, const Reading& fresh) {
  if (old.layout().separator != fresh.layout().separator)
    return "another separator; give --separator (in C++, the option `separator`)";
  if (old.layout().preamble != fresh.layout().preamble) return other_start;
  if (!has_same_columns(old, fresh) || old.layout().columns.size() != fresh.layout().columns.size())
    return "other columns; give each a heading, and choose with --columns (in C++, the option `columns`)";
  return "another decimal mark; give --decimal (in C++, the option `decimal_mark`)";
}

InvalidInput contradiction(std::string_view change, std::size_t row) {
  return InvalidInput(fmt::format("the answers from here on are wrong, because later rows show {}", change),
                      {.field = fmt::format("row {}", row)});
}

}  // namespace

EarlyReading::EarlyReading(ByteInput& input, const Request& request) : request_(&request), recording_(input) {
  for (std::optional<std::string> doubt = ""; doubt;) {
    wait_for_more(*doubt);
    with_warnings_held([&] { doubt = try_to_start(); });
  }
}

/// Returns nothing if the layout is known, and otherwise the reason, which is empty if rows are all that
/// lacks.
std::optional<std::string> EarlyReading::try_to_start() {
  std::string doubt;
  try {
    read_again();
    if (is_final_) return std::nullopt;
    doubt = reading_->doubt();
    if (doubt.empty() && reading_->layout().has_wanted_header) return std::nullopt;
    // What looks like a bad row may yet prove to be the header, below a title.
    if (doubt.empty() && reading_->next(false).rows() > 0) {
      read_again();
      return std::nullopt;
    }
  } catch (const NoRows&) {
    if (is_final_) throw;
  } catch (const InvalidInput& error) {
    if (is_final_) throw;
    doubt = error.what();
    if (doubt.starts_with(request_->name + ": ")) doubt.erase(0, request_->name.size() + 2);
  }
  held_warnings_.clear();
  return doubt;
}

/// A failure may leave the recording rewound, so that going on would give rows twice.
Table EarlyReading::unless_failed(FunctionRef<Table()> read) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    return read();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

Table EarlyReading::next() {
  return unless_failed([this] { return next_rows(); });
}

Table EarlyReading::next_rows() {
  time_to_tell_.reset();
  std::optional<Table> rows;
  with_warnings_held([&] { rows = try_next(); });
  while (!rows) {
    if (!reason_to_wait_.empty()) wait_for_more(std::exchange(reason_to_wait_, {}));
    with_warnings_held([&] {
      read_again();
      rows = try_next();
    });
  }
  return *std::move(rows);
}

/// Returns nothing if the table must first be read again.
std::optional<Table> EarlyReading::try_next() {
  if (is_final_) return reading_->next();
  const auto has_seen_all = [this] { return bytes_seen_ == recording_.kept() && !recording_.has_ended(); };
  try {
    Table rows = reading_->next();
    const std::size_t due =
        bytes_seen_ < first_read_bytes ? std::min(2 * bytes_seen_, first_read_bytes) : 2 * bytes_seen_;
    if (!recording_.has_ended() && recording_.kept() < due) {
      std::ranges::copy(given_in(rows, *reading_), std::back_inserter(given_));
      return rows;
    }
  } catch (const AmbiguousNumber& error) {
    if (has_seen_all() && has_full_sample_) throw;
    if (has_seen_all()) reason_to_wait_ = fmt::format("{}: {}", error.place().field, error.problem());
  } catch (const InvalidInput&) {
    if (has_seen_all()) throw;
  }
  held_warnings_.clear();
  return std::nullopt;
}

Table EarlyReading::rest() {
  return unless_failed([this] {
    Table rows;
    with_warnings_held([&] {
      if (!is_final_) read_again(Pace::whole_blocks);
      rows = reading_->rest();
    });
    return rows;
  });
}

/// Makes a new Reading, and brings it to the row after those that were handed out.
void EarlyReading::read_again(Pace pace) {
  held_warnings_.clear();
  recording_.rewind();
  // No later row can mend what TextStart refuses.
  is_final_ = true;
  TextStart start(recording_, pace);
  const auto note_extent = [&] {
    is_final_ = !start.is_cut_short();
    bytes_seen_ = recording_.kept();
  };
  std::unique_ptr<Reading> fresh;
  try {
    fresh = std::make_unique<Reading>(start, *request_);
  } catch (const NoRows&) {
    if (!given_.empty()) throw contradiction(other_start, given_.front().number);
    note_extent();
    throw;
  } catch (const InvalidInput&) {
    note_extent();
    throw;
  }
  note_extent();
  has_full_sample_ = start.has_full_sample(fresh->layout().separator);
  expect_same_rows(*fresh);
  reading_ = std::move(fresh);
  if (!is_final_) return;
  recording_.stop();
  given_ = {};
}

void EarlyReading::expect_same_rows(Reading& fresh) const {
  if (!given_.empty() && !has_same_columns(*reading_, fresh))
    throw contradiction(change_between(*reading_, fresh), given_.front().number);
  for (auto expected = given_.begin(); expected != given_.end();) {
    const Table rows = fresh.next(false, static_cast<std::size_t>(given_.end() - expected));
    const std::vector<Given> found = given_in(rows, fresh);
    const auto [other, wrong] = std::mismatch(found.begin(), found.end(), expected);
    if (found.empty() || other != found.end())
      throw contradiction(change_between(*reading_, fresh), wrong->number);
    expected = wrong;
  }
}

/// Waits for more of the input, and then a moment for whatever follows it closely.
void EarlyReading::wait_for_more(std::string_view reason) {
  if (!reason.empty() && time_to_tell_ != Clock::time_point::max()) {
    if (!time_to_tell_) time_to_tell_ = Clock::now() + silent_wait;
    std::ignore = recording_.has_news(time_until(*time_to_tell_));
    if (Clock::now() >= *time_to_tell_) {
      warn(fmt::format("{}: waiting for more rows before it answers: {}", request_->name, reason));
      time_to_tell_ = Clock::time_point::max();
    }
  }
  recording_.record_more();
  const std::size_t enough = std::max(first_read_bytes, 2 * bytes_seen_);
  const Clock::time_point deadline = Clock::now() + time_to_gather;
  while (!recording_.has_ended() && recording_.kept() < enough && recording_.has_news(time_until(deadline)))
    recording_.record_more();
}

std::vector<EarlyReading::Given> EarlyReading::given_in(const Table& rows, const Reading& reading) {
  std::vector<Given> given;
  std::vector<std::uint64_t> cells;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    cells.clear();
    for (const Column& column : rows.columns()) {
      if (column.values.dtype() == DType::text) {
        cells.push_back(
            column.missing[row] ? 0 : checksum_of(bytes_of(column.values.values<std::string>()[row])));
      } else {
        cells.push_back(std::bit_cast<std::uint64_t>(column.values.values<double>()[row]));
      }
    }
    given.push_back({reading.row_numbers()[row], checksum_of(std::as_bytes(std::span(cells)))});
  }
  return given;
}

/// Runs `action`, and then gives those of its warnings that it has not dropped, even if it throws.
template <class Action>
void EarlyReading::with_warnings_held(const Action& action) {
  const auto give = [this] {
    for (const std::string& warning : std::exchange(held_warnings_, {})) {
      if (given_warnings_.insert(warning).second) warn(warning);
    }
  };
  try {
    const WorkOptions holding{
        .on_warning = [this](std::string_view text) { held_warnings_.emplace_back(text); }};
    const WorkScope scope(holding);
    action();
  } catch (const InvalidInput&) {
    give();
    throw;
  }
  give();
}

}  // namespace modelkeep::csv
