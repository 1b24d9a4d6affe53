// What a portable file does for the sake of other programs: the "format" entry, and a header that is short.

#include <gtest/gtest.h>

#include "by_hand.h"
#include "io/json.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

Record metadata_of(const Bytes& file) {
  return parse_json(header_of(file)).record().at("__metadata__").record();
}

std::int64_t version_of(const Bytes& file) {
  return parse_json(metadata_of(file).at("modelkeep").text()).record().at("version").integer();
}

Model flat_set(const std::optional<Record>& metadata) {
  Record fields{{"tensors", Record{{"w", std::vector{1.0F}}}}};
  if (metadata) fields.set("metadata", *metadata);
  return {"tensors", fields};
}

TEST(FormatEntry, IsWrittenForAFlatSetWithoutChangingIt) {
  for (const Model& model : {flat_set(std::nullopt), flat_set(Record()), flat_set(Record{{"k", "v"}})}) {
    const Bytes file = save_to_bytes(model);
    EXPECT_EQ(metadata_of(file).at("format").text(), "pt");
    EXPECT_EQ(version_of(file), 1);
    EXPECT_EQ(load(file).fields(), model.fields());
    EXPECT_EQ(load(save_to_bytes(model, {.version = "2"})).fields(), model.fields());
  }
}

TEST(FormatEntry, YieldsToTheModelsOwn) {
  EXPECT_EQ(metadata_of(save_to_bytes(flat_set(Record{{"format", "flax"}}))).at("format").text(), "flax");
  EXPECT_FALSE(metadata_of(save_to_bytes(Model("record", {{"w", std::vector{1.0}}}))).contains("format"));
}

TEST(FormatEntry, CannotHideATensor) {
  const std::string file =
      portable(R"({"version":1,"kind":"record","fields":[[{"hex":"61","added":true},{"tensor":"a"}]],)"
               R"("checksums":{"a":")" +
                   tensor_checksum("") + R"("}})",
               R"(},"a":{"dtype":"U8","shape":[0],"data_offsets":[0,0]}})");
  EXPECT_EQ(error_of<CorruptFile>([&] { return load_text(file); }),
            "byte 8: header: description: an added field holds a tensor");
}

/// Three empty arrays, "m.a", "m.b" and "c".
std::string short_file(const std::string& fields, std::size_t checksums = 3) {
  std::string digits;
  for (std::size_t i = 0; i < checksums; ++i) digits += tensor_checksum("");
  std::string rest = "}";
  for (const std::string name : {"m.a", "m.b", "c"})
    rest += ",\"" + name + R"(":{"dtype":"U8","shape":[0],"data_offsets":[0,0]})";
  return portable(R"({"version":2,"kind":"record","fields":)" + fields + R"(,"checksums":")" + digits + "\"}",
                  rest + "}");
}

TEST(ShortDescription, IsWhatTheSpecificationSays) {
  const Tensor empty(std::vector<std::uint8_t>{});
  const Record expected{{"m", Record{{"a", empty}, {"b", empty}}}, {"rate", 1.0}, {"c", Tagged("t", empty)}};
  const std::string file =
      short_file(R"([["m",{"record":[[0,2,2]]}],["rate",1.0],["c",{"tagged":["t",{"tensor":2}]}]])");
  EXPECT_EQ(load_text(file).fields(), expected);
  EXPECT_EQ(metadata_of(save_to_bytes(Model("record", expected), {.version = "2"})).at("modelkeep"),
            metadata_of(Bytes(bytes_of(file).begin(), bytes_of(file).end())).at("modelkeep"));
}

TEST(ShortDescription, IsRefusedIfItDoesNotFitTheArrays) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {short_file("[[0,2,0]]"), R"(no field holds the tensor "c")"},
      {short_file("[[0,18446744073709551615,0]]"), "the tensor 3 is missing or used twice"},
      {short_file("[[18446744073709551615,2,0]]"), "is missing or used twice"},
      {short_file("[[0,3,0],[1,1,1]]"), R"(the tensor "m.b" is missing or used twice)"},
      {short_file("[[0,3,2]]"), R"(the name "c" is shorter than 2 bytes)"},
      {short_file("[[0,2,3]]"), R"(the field "" appears twice)"},
      {short_file("[[0,3]]"), "expected a run to be three counts"},
      {short_file("[[0,3,0]]", 2), "expected 3 checksums of 16 hex digits"},
  };
  for (const auto& refused : cases) {
    const std::string error = error_of<CorruptFile>([&] { return load_text(refused.first); });
    EXPECT_TRUE(error.ends_with(refused.second)) << error;
  }
}

TEST(ShortDescription, IsWrittenOnlyIfThatKeepsTheHeaderWithinTheHubsLimit) {
  const auto with_names = [](std::size_t count) {
    Record tensors;
    for (std::size_t i = 0; i < count; ++i)
      tensors.set(std::string(10'000, 'w') + std::to_string(i), std::vector{1.0F});
    return Model("tensors", {{"tensors", tensors}});
  };
  EXPECT_EQ(version_of(save_to_bytes(with_names(600))), 1);
  const Model model = with_names(630);
  const Bytes file = save_to_bytes(model);
  EXPECT_EQ(version_of(file), 2);
  EXPECT_LT(header_of(file).size(), 7'000'000U);
  EXPECT_TRUE(load(file, {.version = "2"}).fields() == model.fields());
  EXPECT_EQ(version_of(save_to_bytes(model, {.version = "1"})), 1);
  EXPECT_EQ(version_of(save_to_bytes(Model("record", {{"text", std::string(25'000'000, 'a')}}))), 1);
}

}  // namespace
}  // namespace modelkeep::testing
