#include <memory>

#include "command.h"
#include "modelkeep/file.h"
#include "shared_options.h"

namespace modelkeep::cli {

void add_convert(Command& program) {
  struct Arguments {
    std::string input;
    std::string output;
    ReadingOptions reading;
    WritingOptions writing;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand("convert", "Save a model in another format or version",
                                       "modelkeep convert model.rclib model.safetensors\n"
                                       "modelkeep convert model.safetensors old.rclib --to rclib:1\n"
                                       "modelkeep convert kmeans.bin kmeans.bin --to rustyml:0.14 --sidecar\n"
                                       "modelkeep convert net.bin net.safetensors --arch net.json");
  command.positional("IN", arguments->input, "The model to read");
  command.positional("OUT", arguments->output, "The file to write; it may be IN");
  arguments->writing.declare(command);
  arguments->reading.declare(command);
  command.action([arguments] {
    const LoadOptions options = arguments->reading.load_options();
    save(load(arguments->input, options), arguments->output,
         arguments->writing.save_options(options.work.threads));
    return Exit::fine;
  });
}

}  // namespace modelkeep::cli
