#include "modelkeep/convert.h"

#include <filesystem>
#include <memory>
#include <optional>

#include "command.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {

namespace {

/// Whether the output would be JSON or CSV, which cannot be loaded again and so must not replace the input.
bool is_one_way(const std::string& output, std::string format) {
  if (format.empty()) format = std::filesystem::path(output).extension().string().erase(0, 1);
  format = lower_case(format);
  return format == "json" || format == "csv";
}

/// Nothing after the equals sign removes the note.
Record parse_notes(const std::vector<std::string>& arguments) {
  Record notes;
  for (const std::string& argument : arguments) {
    const std::size_t sign = argument.find('=');
    if (sign == 0 || sign == std::string::npos)
      throw UsageError("--note: expected KEY=TEXT, found \"" + argument + '"');
    const std::string text = argument.substr(sign + 1);
    notes.set(argument.substr(0, sign), text.empty() ? Value() : Value(text));
  }
  return notes;
}

}  // namespace

void add_convert(Command& program) {
  struct Arguments {
    std::string input;
    std::string output;
    ReadingOptions reading;
    WritingOptions writing;
    bool plain = false;
    std::optional<std::string> shard_size;
    std::vector<std::string> notes;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand("convert", "Save a model in another format or version",
                                       "modelkeep convert model.rclib model.safetensors\n"
                                       "modelkeep convert model.safetensors old.rclib --to rclib:1\n"
                                       "modelkeep convert kmeans.bin kmeans.bin --to rustyml:0.14 --sidecar\n"
                                       "modelkeep convert net.bin net.safetensors --arch net.json\n"
                                       "modelkeep convert big.safetensors folder --shard-size 5GB\n"
                                       "modelkeep convert m.safetensors m.safetensors --note author=Ada");
  command.positional("IN", arguments->input, "The model to read: a file, or a folder of shards");
  command.positional("OUT", arguments->output,
                     "The file to write, which may be IN, or - for standard output");
  arguments->writing.declare(command);
  command.flag("--plain", arguments->plain,
               "Write safetensors without our entries; recovers a re-saved file");
  command.option("--shard-size", "SIZE", arguments->shard_size,
                 "Write shards of this size, such as 5GB, to the folder OUT");
  command.repeated_option("--note", "KEY=TEXT", arguments->notes,
                          "Set a note, such as author=Ada; KEY= removes one");
  arguments->reading.declare(command);
  command.action([arguments] {
    LoadOptions options = arguments->reading.load_options();
    SaveOptions saving = arguments->writing.save_options(options.work.threads);
    options.recover = saving.plain = arguments->plain;
    if (arguments->shard_size == "") throw UsageError("--shard-size: expected a size such as 5GB");
    saving.shard_size = arguments->shard_size.value_or("");
    saving.notes = parse_notes(arguments->notes);
    if (arguments->output == "-") {
      if (arguments->shard_size) throw UsageError("shards are several files, so OUT cannot be -");
      if (saving.format.empty() && saving.plain) saving.format = "safetensors";
      if (saving.format.empty()) throw UsageError("standard output has no extension, so it needs --to");
      if (saving.sidecar || saving.tag) throw UsageError("a sidecar lies beside a file, so OUT cannot be -");
      convert(arguments->input, "/dev/stdout", options, saving);
      return Exit::fine;
    }
    if (!arguments->shard_size && is_one_way(arguments->output, saving.format))
      refuse_to_overwrite(arguments->input, "the model with a view that cannot be loaded", arguments->output);
    refuse_to_overwrite(options.architecture, "the architecture", arguments->output);
    convert(arguments->input, arguments->output, options, saving);
    return Exit::fine;
  });
}

}  // namespace modelkeep::cli
