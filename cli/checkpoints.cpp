#include "modelkeep/checkpoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "command.h"
#include "modelkeep/error.h"
#include "modelkeep/inspect.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {
namespace {

bool is_sound(const CheckpointFile& file) { return file.problem.empty(); }

std::string as_table(const std::vector<CheckpointFile>& files) {
  if (files.empty()) return "no checkpoints\n";
  const auto latest = std::find_if(files.rbegin(), files.rend(), is_sound);
  constexpr std::string_view row = "{:>12}  {:<22}  {:<35}  {}\n";
  std::string text = fmt::format(row, "step", "metric", "file", "state");
  for (const CheckpointFile& file : files) {
    const bool resumes = latest != files.rend() && latest->step == file.step;
    const std::string sound = resumes ? "verified; resume takes this" : "verified";
    text += fmt::format(row, file.step, file.metric ? fmt::format("{}", *file.metric) : "-",
                        file.path.filename().string(), is_sound(file) ? sound : "FAILED: " + file.problem);
  }
  return text;
}

std::string as_json(const std::vector<CheckpointFile>& files) {
  List records;
  for (const CheckpointFile& file : files) {
    Record record{{"step", file.step},
                  {"metric", file.metric ? Value(*file.metric) : Value()},
                  {"file", file.path.string()},
                  {"ok", is_sound(file)}};
    if (!is_sound(file)) record.set("error", file.problem);
    records.emplace_back(std::move(record));
  }
  return to_json(records);
}

Best best_named(const std::string& name) {
  if (name == "highest") return Best::highest;
  if (name.empty() || name == "lowest") return Best::lowest;
  throw UsageError("--best: expected lowest or highest, found \"" + name + '"');
}

}  // namespace

void add_checkpoints(Command& program) {
  struct Arguments {
    std::string folder;
    bool json = false;
    bool html = false;
    std::string best;
    std::size_t threads = 0;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      program.subcommand("checkpoints", "List and verify a folder's checkpoints, even while it is written",
                         "modelkeep checkpoints runs/first\n"
                         "modelkeep checkpoints runs/first --html --best highest > run.html");
  command.positional("DIR", arguments->folder, "The folder");
  command.flag("--json", arguments->json, "Print JSON");
  command.flag("--html", arguments->html, "Print a self-contained web page that plots the metric");
  command.option("--best", "END", arguments->best,
                 "Which metric the page marks: lowest (default) or highest");
  declare_threads(command, arguments->threads);
  command.action([arguments] {
    if (arguments->html && arguments->json) throw UsageError("--html and --json do not go together");
    if (!arguments->best.empty() && !arguments->html) throw UsageError("--best applies only to --html");
    const Best best = best_named(arguments->best);
    const auto files = list_checkpoints(arguments->folder, terminal_work("checking", arguments->threads));
    if (arguments->html) {
      print(checkpoints_html(files, arguments->folder, best));
    } else {
      print(arguments->json ? as_json(files) : as_table(files));
    }
    return files.empty() || std::ranges::any_of(files, is_sound) ? Exit::fine : Exit::refused;
  });
}

}  // namespace modelkeep::cli
