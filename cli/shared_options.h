#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "command.h"
#include "modelkeep/csv.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace modelkeep::cli {

/// Throws UsageError if `output` is the file `input`, which holds `what`. An input of "-" is standard input.
void refuse_to_overwrite(const std::string& input, std::string_view what, const std::string& output);
/// Throws UsageError unless `output` can take a model that is fitted to the table `data`.
void check_model_output(const std::string& data, const std::string& output);

/// Whether --from, --to, --rounds or --shard-size has a value that means nothing, which is wrong usage and no
/// fault of the file.
[[nodiscard]] bool is_wrong_option(const Error& error);

void declare_threads(Command& command, std::size_t& threads);

/// --from, --as, --arch, --expect-tag, --rounds and --threads.
class ReadingOptions {
 public:
  void declare(Command& command);
  /// `activity` labels the progress line, such as "reading".
  [[nodiscard]] LoadOptions load_options(std::string activity = "reading") const;

 private:
  std::string from_;
  LoadOptions options_;
};

/// --to, --sidecar and --tag.
class WritingOptions {
 public:
  void declare(Command& command);
  [[nodiscard]] SaveOptions save_options(std::size_t threads) const;

 private:
  std::string to_;
  SaveOptions options_;
};

/// --separator, --decimal, --missing, --header and --no-header.
class TableOptions {
 public:
  void declare(Command& command);
  /// Opens `path`, where "-" is standard input, with these settings added to `options`.
  [[nodiscard]] std::unique_ptr<CsvReader> open(const std::string& path, CsvOptions options) const;
  /// The name of one of these flags that was given, or nothing if none was.
  [[nodiscard]] std::string_view first_given() const;

 private:
  std::string separator_;
  std::string decimal_;
  std::vector<std::string> missing_;
  bool header_ = false;
  bool no_header_ = false;
};

}  // namespace modelkeep::cli
