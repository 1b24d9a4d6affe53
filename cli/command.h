#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace modelkeep::cli {

/// The exit status: success, a file or table that was refused (or models that differ), and wrong arguments.
enum class Exit : unsigned char { fine = 0, refused = 1, usage = 2 };

/// Arguments that parse but do not go together.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Declares one command's arguments. It keeps CLI11, which is slow to compile, in a single file.
/// Targets must live until the action has run: keep them in a shared_ptr that the action captures.
class Command {
 public:
  /// Parses the arguments for the commands that `declare` adds, and runs the one chosen.
  static Exit run(int argc, char** argv, const std::function<void(Command&)>& declare);

  /// `examples` are command lines, one a line, shown at the end of the help.
  Command subcommand(const std::string& name, const std::string& summary, const std::string& examples);

  /// An argument without a flag. T is std::string, a vector of them, or an optional one that may be left out.
  template <class T>
  void positional(const std::string& name, T& target, const std::string& help);
  /// `names` is such as "-o,--output" and `value_name` such as "FILE". T is std::string, a vector of them
  /// (given with commas), std::size_t, double, or an optional of std::string, std::size_t or double.
  template <class T>
  void option(const std::string& names, const std::string& value_name, T& target, const std::string& help);
  /// An option that may be given several times, and whose values may hold commas.
  void repeated_option(const std::string& names, const std::string& value_name,
                       std::vector<std::string>& target, const std::string& help);
  void flag(const std::string& names, bool& target, const std::string& help);

  /// Sets what runs, once all arguments are parsed, if this is the command that the user chose.
  void action(std::function<Exit()> body);

 private:
  Command(CLI::App& app, std::function<Exit()>& chosen) : app_(&app), chosen_(&chosen) {}

  CLI::App* app_;
  std::function<Exit()>* chosen_;
};

// Each of these declares one subcommand, and is defined in the file of that name.
void add_checkpoints(Command& program);
void add_convert(Command& program);
void add_diff(Command& program);
void add_fit_esn(Command& fit);
void add_fit_linear(Command& fit);
void add_inspect(Command& program);
void add_predict(Command& program);
void add_verify(Command& program);

}  // namespace modelkeep::cli
