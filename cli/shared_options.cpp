#include "shared_options.h"

#include <filesystem>
#include <iostream>
#include <utility>

#include "terminal.h"

namespace modelkeep::cli {
namespace {

template <class Options>
Options with_format(Options options, const std::string& format_and_version) {
  const std::size_t colon = format_and_version.find(':');
  options.format = format_and_version.substr(0, colon);
  if (colon == std::string::npos) return options;
  options.version = format_and_version.substr(colon + 1);
  if (options.format.empty() || options.version.empty())
    throw UsageError("expected FORMAT or FORMAT:VERSION, found \"" + format_and_version + '"');
  return options;
}

}  // namespace

bool is_wrong_option(const Error& error) {
  const std::string& field = error.place().field;
  return error.category() == ErrorCategory::invalid_input &&
         (field == "format" || field == "rounds" || field == "shard_size");
}

void refuse_to_overwrite(const std::string& input, std::string_view what, const std::string& output) {
  std::error_code absent;
  if (std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, output, absent))
    throw UsageError("the output would overwrite " + std::string(what));
}

void check_model_output(const std::string& data, const std::string& output) {
  if (output.empty()) throw UsageError("--output is required");
  if (output == "-") throw UsageError("--output must be a file, since the report goes to standard output");
  refuse_to_overwrite(data, "the data", output);
}

void declare_threads(Command& command, std::size_t& threads) {
  command.option("--threads", "N", threads, "The most threads to use (default: one for each available CPU)");
}

void ReadingOptions::declare(Command& command) {
  command.option("--from", "FORMAT[:VERSION]", from_, "Insist on a format, such as rustyml:0.13");
  command.option("--as", "TYPE", options_.type,
                 "The type in a RustyML file, such as KMeans; or codes, for boosted trees");
  command.option("--arch", "FILE.json", options_.architecture, "The architecture of a weights-only file");
  command.option("--expect-tag", "TAG", options_.tag, "The schema tag that a RustyML sidecar must hold");
  command.option("--rounds", "all|best|N", options_.rounds, "Which rounds of a boosted model to use");
  declare_threads(command, options_.work.threads);
}

LoadOptions ReadingOptions::load_options(std::string activity) const {
  LoadOptions options = with_format(options_, from_);
  options.work = terminal_work(std::move(activity), options_.work.threads);
  return options;
}

void WritingOptions::declare(Command& command) {
  command.option("--to", "FORMAT[:VERSION]", to_,
                 "safetensors, rclib, rustyml, grx, xgboost, json or csv (default: by the extension)");
  command.flag("--sidecar", options_.sidecar, "Write a .version file beside a RustyML file");
  command.option("--tag", "TAG", options_.tag, "Your own schema tag, for that sidecar");
}

SaveOptions WritingOptions::save_options(std::size_t threads) const {
  SaveOptions options = with_format(options_, to_);
  options.work = terminal_work("writing", threads);
  return options;
}

void TableOptions::declare(Command& command) {
  command.option("--separator", "CHAR", separator_, "What parts the cells, or 'tab' (default: found)");
  command.option("--decimal", "CHAR", decimal_, "The decimal mark, '.' or ',' (default: found)");
  command.option("--missing", "A,B", missing_,
                 "The spellings of a missing cell (default: NA, null and the like)");
  command.flag("--header", header_, "The table has a header, even if it looks like data");
  command.flag("--no-header", no_header_, "The table has no header");
}

std::string_view TableOptions::first_given() const {
  if (!separator_.empty()) return "--separator";
  if (!decimal_.empty()) return "--decimal";
  if (!missing_.empty()) return "--missing";
  if (header_) return "--header";
  return no_header_ ? "--no-header" : "";
}

std::unique_ptr<CsvReader> TableOptions::open(const std::string& path, CsvOptions options) const {
  const std::string separator = separator_ == "tab" || separator_ == "\\t" ? "\t" : separator_;
  if (separator.size() > 1) throw UsageError("--separator: expected one character or 'tab'");
  if (!decimal_.empty() && decimal_ != "." && decimal_ != ",")
    throw UsageError("--decimal: expected '.' or ','");
  if (header_ && no_header_) throw UsageError("--header and --no-header contradict each other");
  if (!separator.empty()) options.separator = separator.front();
  if (!decimal_.empty()) options.decimal_mark = decimal_.front();
  if (!missing_.empty()) options.missing = missing_;
  if (header_ || no_header_) options.has_header = header_;
  if (path == "-") return std::make_unique<CsvReader>(std::cin, "standard input", options);
  return std::make_unique<CsvReader>(path, options);
}

}  // namespace modelkeep::cli
