#pragma once

// Reads a pipe as its rows arrive, and still gives the rows that a file of the same bytes would give.
//
// A file's layout is found from its first thousand rows, but a program on a pipe may send no second row until
// the first is answered. So the first Reading rests on the rows that have come, provided that they leave no
// doubt. It is provisional, and the bytes are kept. The table is read again from its top whenever they have
// doubled or a row fails, and a last time when they are all that a file's layout would rest on. Each new
// Reading must find the very rows that were handed out. If it does not, the error says what has changed.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "io/csv/reading.h"
#include "io/csv/recording.h"

namespace modelkeep::csv {

class EarlyReading {
 public:
  /// Waits until the layout is known. The arguments must outlive this. Throws IoError or InvalidInput.
  EarlyReading(ByteInput& input, const Request& request);

  /// The one that gave the latest rows.
  [[nodiscard]] const Reading& current() const { return *reading_; }
  /// Waits for a row, and gives all that have arrived. Once it or `rest` has thrown, both throw the same
  /// again.
  [[nodiscard]] Table next();
  [[nodiscard]] Table rest();

 private:
  /// What is remembered of a row that was handed out.
  struct Given {
    std::size_t number = 0;
    std::uint64_t checksum = 0;
    bool operator==(const Given&) const = default;
  };

  std::optional<std::string> try_to_start();
  Table next_rows();
  std::optional<Table> try_next();
  Table unless_failed(FunctionRef<Table()> read);
  void read_again(Pace pace = Pace::as_rows_arrive);
  void expect_same_rows(Reading& fresh) const;
  void wait_for_more(std::string_view reason);
  [[nodiscard]] static std::vector<Given> given_in(const Table& rows, const Reading& reading);
  template <class Action>
  void with_warnings_held(const Action& action);

  const Request* request_;
  Recording recording_;
  std::unique_ptr<Reading> reading_;
  // These describe the latest try at a Reading.
  bool is_final_ = false;
  bool has_full_sample_ = false;
  std::size_t bytes_seen_ = 0;

  std::exception_ptr failure_;
  std::vector<Given> given_;
  /// A Reading's warnings wait until its rows are handed out, and none is given twice.
  std::vector<std::string> held_warnings_;
  std::set<std::string, std::less<>> given_warnings_;
  /// When to tell the user that it is waiting, and why.
  std::optional<std::chrono::steady_clock::time_point> time_to_tell_;
  std::string reason_to_wait_;
};

}  // namespace modelkeep::csv
