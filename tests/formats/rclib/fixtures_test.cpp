#include <gtest/gtest.h>

#include <sstream>

#include "core/text.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/series.h"

namespace modelkeep::testing {
namespace {

Tensor output_named(const std::string& name, const Model& model, std::size_t inputs) {
  Esn esn(model);
  if (name == "predict_online") return esn.predict_online(sines(5, 2, inputs));
  if (name == "predict_generative") return esn.predict_generative(sines(4, 1, inputs), 6);
  if (name == "transform") return model.transform(sines(15, 1, inputs));
  if (name == "partial_fit") esn.partial_fit(sines(2, 3, inputs), slice(sines(3, 3, inputs), 1, 3));
  if (name == "fit") esn.fit(sines(39, 0, inputs), slice(sines(40, 0, inputs), 1, 40));
  const Model trained = esn.model();
  EXPECT_EQ(trained.predict(sines(15, 1, inputs)), esn.predict(sines(15, 1, inputs)));
  return trained.predict(sines(15, 1, inputs));
}

void expect_setting(const Value& found, const std::string& expected) {
  switch (found.type()) {
    case ValueType::text: EXPECT_EQ(found.text(), expected); break;
    case ValueType::boolean: EXPECT_EQ(found.boolean() ? "true" : "false", expected); break;
    default: EXPECT_EQ(found.number(), std::stod(expected));
  }
}

/// Checks the model against the settings and outputs recorded beside its fixture.
void expect_as_recorded(const Model& model, std::filesystem::path fixture) {
  std::istringstream lines(read_text(fixture.replace_extension(".txt")));
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string kind;
    std::string name;
    words >> kind >> name;
    SCOPED_TRACE(name);
    if (kind == "inputs") {
      inputs = std::stoul(name);
    } else if (std::string text; kind == "setting" && words >> text) {
      expect_setting(value_at(model.fields(), name), text);
    } else {
      const std::vector<double> expected(std::istream_iterator<double>(words), {});
      EXPECT_TRUE(all_close(output_named(name, model, inputs).values<double>(), expected, 1e-9));
      ++outputs;
    }
  }
  EXPECT_GT(outputs, 0);
}

class RclibFixture : public ::testing::TestWithParam<std::filesystem::path> {};

TEST_P(RclibFixture, HasItsRecordedSettingsAndOutputs) { expect_as_recorded(load(GetParam()), GetParam()); }

TEST_P(RclibFixture, HasThemStillInTheNewestVersion) {
  const Model model = load(save_to_bytes(load(GetParam()), {.format = "rclib", .version = "5"}));
  EXPECT_EQ(value_at(model.fields(), "origin.version").text(), "5");
  expect_as_recorded(model, GetParam());
}

TEST_P(RclibFixture, ComesOutByteForByte) {
  const Model model = load(GetParam());
  EXPECT_EQ(save_to_bytes(model, {.format = "rclib"}), read_bytes(GetParam()));
  EXPECT_EQ(save_to_bytes(load(save_to_bytes(model)), {.format = "rclib"}), read_bytes(GetParam()));
  EXPECT_EQ(Esn(model).model().fields(), model.fields());
}

TEST_P(RclibFixture, IsRefusedWhereverItIsCutOff) {
  const Bytes bytes = read_bytes(GetParam());
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    const std::string error = error_of<CorruptFile>([&] { return load(std::span(bytes).first(size)); });
    ASSERT_NE(error.find("cut off"), std::string::npos) << size << " bytes: " << error;
  }
}

TEST_P(RclibFixture, WithAnyByteChangedIsRefusedOrKeptExactly) {
  Bytes bytes = read_bytes(GetParam());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const auto flip = static_cast<std::byte>(1U << (at * 5 % 8));
    bytes[at] ^= flip;
    try {
      const Model model = load(bytes, {.format = "rclib"});
      ASSERT_EQ(save_to_bytes(model, {.format = "rclib"}), bytes) << "byte " << at;
      (void)model.transform(sines(2, 0, model.inputs().width.value_or(1)));
    } catch (const CorruptFile& error) {
      ASSERT_TRUE(error.place().offset) << "byte " << at << ": " << error.what();
    } catch (const UnsupportedFormat& error) {
      ASSERT_EQ(error.place().field, "version") << "byte " << at << ": " << error.what();
    } catch (const InvalidInput& error) {
      ASSERT_TRUE(error.problem().find("finite") != std::string::npos ||
                  error.problem().find("more than") != std::string::npos)
          << "byte " << at << ": " << error.what();
    }
    bytes[at] ^= flip;
  }
}

TEST_P(RclibFixture, ContinuesAfterASaveAsIfNeverSaved) {
  const Model model = load(GetParam());
  const Tensor series = sines(20, 0.5, model.inputs().width.value_or(2));
  Esn unbroken(model);
  (void)unbroken.transform_online(slice(series, 0, 9));
  Esn resumed(load(save_to_bytes(unbroken.model(), {.format = "rclib"})));
  EXPECT_EQ(resumed.transform_online(slice(series, 9, 20)), unbroken.transform_online(slice(series, 9, 20)));
}

INSTANTIATE_TEST_SUITE_P(Frozen, RclibFixture, ::testing::ValuesIn(fixture_files("rclib", ".rclib")),
                         [](const auto& info) {
                           return info.param.parent_path().filename().string() + "_" +
                                  info.param.stem().string();
                         });

}  // namespace
}  // namespace modelkeep::testing
