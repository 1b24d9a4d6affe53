#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {

inline std::filesystem::path crate_file(const std::string& name, const std::string& release = "0.14") {
  return fixture_path("rustyml/" + release + ".0/" + name + ".bin");
}

inline Bytes as_rustyml(const Model& model, const std::string& release = "") {
  return save_to_bytes(model, {.format = "rustyml", .version = release});
}

inline const std::string& origin_of(const Model& model, std::string_view name) {
  return model.fields().at("origin").record().at(name).text();
}

/// Gathers the warnings of calls made with `work()`, a line each.
struct Warnings {
  std::string text;

  WorkOptions work() {
    return {.on_warning = [this](std::string_view message) { text.append(message).append("\n"); }};
  }
};

inline ::testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

}  // namespace modelkeep::testing
