#include "modelkeep/verify.h"

#include <fmt/format.h>

#include <memory>
#include <new>

#include "command.h"
#include "modelkeep/error.h"
#include "modelkeep/inspect.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {
namespace {

struct Outcome {
  std::optional<Verification> found = {};
  /// Why the file failed. It leaves out the file's name, which the report prints anyway.
  std::string error = {};
};

Outcome try_verify(const std::string& file, const LoadOptions& options) {
  try {
    return {.found = verify(file, options)};
  } catch (Error& error) {
    if (is_wrong_option(error)) throw;
    if (error.place().file == file) error.relocate({"", error.place().offset, error.place().field});
    return {.error = error.what()};
  } catch (const std::bad_alloc&) {
    return {.error = "not enough memory"};
  }
}

std::string verdict(const Verification& found) {
  std::string checked = found.checksummed ? "checksums verified" : "structure valid, no checksum";
  if (found.replayed_rows == 0) return checked;
  return fmt::format("{}, {} stored row{} replayed", checked, found.replayed_rows,
                     found.replayed_rows == 1 ? "" : "s");
}

std::string as_line(const std::string& file, const Outcome& outcome) {
  if (!outcome.found) return printable(fmt::format("{}: FAILED: {}", file, outcome.error)) + '\n';
  const Verification& found = *outcome.found;
  const std::string version = found.version.empty() ? "" : ", version " + found.version;
  return printable(fmt::format("{}: {}, {}{}: {}", file, found.format, found.type, version, verdict(found))) +
         '\n';
}

Record as_record(const std::string& file, const Outcome& outcome) {
  if (!outcome.found) return {{"file", file}, {"ok", false}, {"error", outcome.error}};
  const Verification& found = *outcome.found;
  return {{"file", file},
          {"ok", true},
          {"format", found.format},
          {"type", found.type},
          {"version", found.version.empty() ? Value() : Value(found.version)},
          {"checksummed", found.checksummed},
          {"replayed_rows", found.replayed_rows},
          {"verdict", verdict(found)}};
}

}  // namespace

void add_verify(Command& program) {
  struct Arguments {
    std::vector<std::string> files;
    bool json = false;
    ReadingOptions reading;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand("verify", "Check that files are whole",
                                       "modelkeep verify model.safetensors\n"
                                       "modelkeep verify models/* --json");
  command.positional("FILE", arguments->files, "The files to check; a failure does not stop the rest");
  command.flag("--json", arguments->json, "Print JSON");
  arguments->reading.declare(command);
  command.action([arguments] {
    const LoadOptions options = arguments->reading.load_options("checking");
    Exit status = Exit::fine;
    List records;
    for (const std::string& file : arguments->files) {
      const Outcome outcome = try_verify(file, options);
      if (!outcome.found) status = Exit::refused;
      if (arguments->json) {
        records.emplace_back(as_record(file, outcome));
      } else {
        print(as_line(file, outcome));
      }
    }
    if (arguments->json) print(to_json(records));
    return status;
  });
}

}  // namespace modelkeep::cli
