#include "modelkeep/diff.h"

#include <fmt/format.h>

#include <cmath>
#include <memory>

#include "command.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {

void add_diff(Command& program) {
  struct Arguments {
    std::string first;
    std::string second;
    DiffOptions options;
    ReadingOptions reading;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand("diff", "Compare two models of any formats, field by field",
                                       "modelkeep diff model.rclib model.safetensors\n"
                                       "modelkeep diff before.bin after.bin --rtol 1e-6 --atol 1e-9");
  command.positional("A", arguments->first, "The first model");
  command.positional("B", arguments->second, "The second model");
  command.option("--rtol", "R", arguments->options.rtol,
                 "Numbers agree if |a - b| <= atol + rtol |b| (default: 0)");
  command.option("--atol", "A", arguments->options.atol, "See --rtol (default: 0)");
  arguments->reading.declare(command);
  command.action([arguments] {
    DiffOptions& options = arguments->options;
    for (const double tolerance : {options.rtol, options.atol}) {
      if (!std::isfinite(tolerance) || tolerance < 0)
        throw UsageError("--rtol and --atol take a number of at least 0");
    }
    const LoadOptions reading = arguments->reading.load_options();
    options.work = terminal_work("comparing", reading.work.threads);
    const std::vector<Difference> differences =
        diff_files(arguments->first, arguments->second, options, reading);
    std::string text = differences.empty() ? "no differences\n" : "";
    for (const Difference& found : differences)
      text += printable(fmt::format("{}: {}", found.field, found.description)) + '\n';
    print(text);
    return differences.empty() ? Exit::fine : Exit::refused;
  });
}

}  // namespace modelkeep::cli
