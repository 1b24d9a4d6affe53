// The modelkeep command. Each subcommand has a file of its own, which declares its arguments and calls the
// library through the public headers alone. This file lists them, and turns whatever they throw into a
// message and an exit status.

#include <csignal>
#include <exception>
#include <ios>
#include <new>
#include <string>

#include "command.h"
#include "modelkeep/detail/temporary_files.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {
namespace {

void declare_commands(Command& program) {
  add_inspect(program);
  add_verify(program);
  add_predict(program);
  add_convert(program);
  add_diff(program);
  Command fit = program.subcommand("fit", "Train a model on a table",
                                   "modelkeep fit esn series.csv --columns level -o model.rclib\n"
                                   "modelkeep fit linear houses.csv --target price -o model.bin");
  add_fit_esn(fit);
  add_fit_linear(fit);
  add_checkpoints(program);
}

/// Ends the process as the signal would have, so that a shell or a script sees the same status.
void clean_up_and_end(int signal) {
  detail::remove_temporary_files();
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

void clean_up_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGXFSZ}) {
    // One that the parent has us ignore, as nohup does, stays ignored.
    struct sigaction inherited = {};
    ::sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) (void)std::signal(signal, clean_up_and_end);
  }
}

Exit wrong_usage(const std::string& problem) {
  complain(problem + " (see --help)");
  return Exit::usage;
}

Exit run(int argc, char** argv) {
  try {
    return Command::run(argc, argv, declare_commands);
  } catch (const UsageError& error) {
    return wrong_usage(error.what());
  } catch (const Error& error) {
    if (is_wrong_option(error)) return wrong_usage(error.place().field + ": " + error.problem());
    complain(error.what());
  } catch (const std::bad_alloc&) {
    complain("not enough memory");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return Exit::refused;
}

}  // namespace
}  // namespace modelkeep::cli

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  modelkeep::cli::clean_up_on_signals();
  return static_cast<int>(modelkeep::cli::run(argc, argv));
}
