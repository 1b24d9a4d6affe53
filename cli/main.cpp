#include <exception>
#include <ios>
#include <new>
#include <string>

#include "command.h"
#include "terminal.h"

namespace modelkeep::cli {
namespace {

void declare_commands(Command& program) {
#ifdef HAVE_inspect
  add_inspect(program);
#endif
#ifdef HAVE_verify
  add_verify(program);
#endif
#ifdef HAVE_predict
  add_predict(program);
#endif
  add_convert(program);
#ifdef HAVE_diff
  add_diff(program);
#endif
  [[maybe_unused]] Command fit =
      program.subcommand("fit", "Train a model on a table",
                         "modelkeep fit esn series.csv --columns level -o model.rclib\n"
                         "modelkeep fit linear houses.csv --target price -o model.bin");
#ifdef HAVE_fit_esn
  add_fit_esn(fit);
#endif
#ifdef HAVE_fit_linear
  add_fit_linear(fit);
#endif
#ifdef HAVE_checkpoints
  add_checkpoints(program);
#endif
}

Exit run(int argc, char** argv) {
  try {
    return Command::run(argc, argv, declare_commands);
  } catch (const UsageError& error) {
    complain(std::string(error.what()) + " (see --help)");
    return Exit::usage;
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
  return static_cast<int>(modelkeep::cli::run(argc, argv));
}
