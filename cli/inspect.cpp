#include "modelkeep/inspect.h"

#include <memory>

#include "command.h"
#include "modelkeep/sequential.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {

void add_inspect(Command& program) {
  struct Arguments {
    std::string file;
    InspectOptions options;
    bool arch_template = false;
    ReadingOptions reading;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand("inspect", "Show what a model is, what it takes and what it holds",
                                       "modelkeep inspect model.rclib\n"
                                       "modelkeep inspect weights.safetensors --stats\n"
                                       "modelkeep inspect kmeans.bin --json\n"
                                       "modelkeep inspect forest.safetensors --html > forest.html\n"
                                       "modelkeep inspect net.bin --arch-template > net.json");
  command.positional("FILE", arguments->file, "The model");
  command.flag("--json", arguments->options.json, "Print JSON");
  command.flag("--html", arguments->options.html, "Print a self-contained web page with diagrams");
  command.flag("--stats", arguments->options.stats,
               "Add each tensor's range, mean, non-finite count and histogram");
  command.flag("--arch-template", arguments->arch_template,
               "Print an architecture file to complete for these weights");
  arguments->reading.declare(command);
  command.action([arguments] {
    InspectOptions& options = arguments->options;
    options.load = arguments->reading.load_options();
    if (arguments->arch_template && options.stats) {
      throw UsageError("--arch-template and --stats do not go together");
    }
    if (options.html && (options.json || arguments->arch_template))
      throw UsageError(std::string("--html and ") + (options.json ? "--json" : "--arch-template") +
                       " do not go together");
    print(arguments->arch_template ? architecture_template(load(arguments->file, options.load))
                                   : inspect(arguments->file, options));
    return Exit::fine;
  });
}

}  // namespace modelkeep::cli
