#include "command.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <iostream>
#include <sstream>
#include <type_traits>
#include <utility>

namespace modelkeep::cli {
namespace {

std::string examples_section(const std::string& examples) {
  std::istringstream lines(examples);
  std::string section = "Examples:";
  for (std::string line; std::getline(lines, line);) section += "\n  " + line;
  return section;
}

// CLI11's own conversion reads "010" as octal and "-1" as a huge count.
template <class T>
void assign(T& target, const std::string& names, const std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    target = text;
  } else if constexpr (std::is_arithmetic_v<T>) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, target);
    if (error != std::errc() || stop != end) {
      throw CLI::ValidationError(
          names,
          std::string(std::is_integral_v<T> ? "expected a whole number of 0 or more" : "expected a number") +
              ", found \"" + text + "\"");
    }
  } else {
    assign(target.emplace(), names, text);
  }
}

}  // namespace

Exit Command::run(int argc, char** argv, const std::function<void(Command&)>& declare) {
  CLI::App app("Saves, opens, checks and runs trained machine-learning models.", "modelkeep");
  app.set_version_flag("--version", "modelkeep " MODELKEEP_VERSION);
  app.footer(
      examples_section("modelkeep inspect model.bin\n"
                       "modelkeep predict model.bin rows.csv\n"
                       "modelkeep convert model.bin model.safetensors\n"
                       "modelkeep predict --help"));
  app.require_subcommand(0, 1);
  std::function<Exit()> chosen;
  Command program(app, chosen);
  declare(program);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::fine;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (chosen) return chosen();
  std::cerr << app.help();
  return Exit::usage;
}

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& examples) {
  return {*app_->add_subcommand(name, summary)->footer(examples_section(examples)), *chosen_};
}

template <class T>
void Command::positional(const std::string& name, T& target, const std::string& help) {
  if constexpr (std::is_same_v<T, std::optional<std::string>>) {
    option(name, "", target, help);
  } else {
    app_->add_option(name, target, help)->required()->type_name("");
  }
}

template <class T>
void Command::option(const std::string& names, const std::string& value_name, T& target,
                     const std::string& help) {
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    const auto has_text = [](const std::string& item) {
      return std::string(item.empty() ? "expected a name" : "");
    };
    app_->add_option(names, target, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name(value_name)
        ->check(has_text);
  } else {
    const auto store = [&target, names](const std::string& text) {
      // An unset shell variable must not pass for the default.
      if (std::is_same_v<T, std::string> && text.empty())
        throw CLI::ValidationError(names, "expected a value, found none");
      assign(target, names, text);
    };
    app_->add_option_function<std::string>(names, store, help)->type_name(value_name);
  }
}

void Command::repeated_option(const std::string& names, const std::string& value_name,
                              std::vector<std::string>& target, const std::string& help) {
  // Given a vector, CLI11 would take a value in square brackets for a list.
  const auto append = [&target](const std::string& text) { target.push_back(text); };
  app_->add_option_function<std::string>(names, append, help)->trigger_on_parse()->type_name(value_name);
}

void Command::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag_callback(names, [&target] { target = true; }, help);
}

void Command::action(std::function<Exit()> body) {
  app_->callback([chosen = chosen_, body = std::move(body)] { *chosen = body; });
}

using Text = const std::string&;
template void Command::positional(Text, std::string&, Text);
template void Command::positional(Text, std::vector<std::string>&, Text);
template void Command::positional(Text, std::optional<std::string>&, Text);
template void Command::option(Text, Text, std::string&, Text);
template void Command::option(Text, Text, std::vector<std::string>&, Text);
template void Command::option(Text, Text, std::size_t&, Text);
template void Command::option(Text, Text, double&, Text);
template void Command::option(Text, Text, std::optional<std::string>&, Text);
template void Command::option(Text, Text, std::optional<std::size_t>&, Text);
template void Command::option(Text, Text, std::optional<double>&, Text);

}  // namespace modelkeep::cli
