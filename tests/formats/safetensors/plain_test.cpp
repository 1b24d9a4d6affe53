#include <gtest/gtest.h>

#include "by_hand.h"
#include "modelkeep/convert.h"
#include "modelkeep/state.h"
#include "modelkeep/verify.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

class PlainOutput : public ::testing::Test {
 protected:
  [[nodiscard]] Model recover(const std::string& file) {
    return load_text(file, {.work = work, .recover = true});
  }

  /// The saved state, as a program would write it that changed `from` to `to` in the header.
  [[nodiscard]] std::string rewritten(const std::string& from, const std::string& to) const {
    std::string header = header_of(saved);
    const std::string data(text_of(saved).substr(8 + header.size()));
    return container(header.replace(header.rfind(from), from.size(), to), data);
  }

  std::vector<std::string> warnings;
  WorkOptions work{.on_warning = [this](std::string_view text) { warnings.emplace_back(text); }};
  Record arrays{{"net.a", std::vector{1.0}}, {"net.b", std::vector{2.0}}};
  Model state{"record", {{"net", Record{{"a", std::vector{1.0}}, {"b", std::vector{2.0}}}}, {"epoch", 3}}};
  Bytes saved = save_to_bytes(state);
};

TEST_F(PlainOutput, HasTheArraysAndNamesWhatItLeavesOut) {
  const Bytes file = save_to_bytes(state, {.work = work, .plain = true});
  EXPECT_EQ(header_of(file).substr(0, 41), R"({"__metadata__":{"format":"pt"},"net.a":{)");
  EXPECT_EQ(load(file).fields().at("tensors").record(), arrays);
  EXPECT_EQ(warnings, std::vector<std::string>{
                          R"(a plain file holds only arrays and metadata, so it leaves out "epoch")"});
}

TEST_F(PlainOutput, GivesBackThePlainFileThatWasConverted) {
  const std::string entry = R"("w":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})";
  for (std::string header : {"{" + entry, R"({"__metadata__":{"format":"np","k":"v"},)" + entry}) {
    header.resize((header.size() + 7) / 8 * 8, ' ');
    const std::string file = container(header, "ab");
    EXPECT_EQ(text_of(save_to_bytes(load(save_to_bytes(load_text(file))), {.work = work, .plain = true})),
              file);
  }
  EXPECT_TRUE(warnings.empty());
}

TEST_F(PlainOutput, TellsOfAnArrayThatItRenames) {
  const Model clashing("record", {{"a.b", std::vector{1.0}}, {"a", Record{{"b", std::vector{2.0}}}}});
  EXPECT_EQ(
      load(save_to_bytes(clashing, {.work = work, .plain = true})).fields().at("tensors").record().size(),
      2U);
  EXPECT_EQ(warnings,
            std::vector<std::string>{R"(a plain file tells arrays of one path apart by a number: "a.b#2")"});
}

TEST_F(PlainOutput, RefusesTiesThatWouldFillADisk) {
  const Tensor mebibyte(std::vector<float>(std::size_t{1} << 18U));
  Record names;
  for (int i = 0; i < 2100; ++i) names.set(std::to_string(i), mebibyte);
  const ScratchFolder folder;
  save(tie_tensors(names), folder / "tied.safetensors");
  const std::string error = error_of<UnsupportedFormat>(
      [&] { convert(folder / "tied.safetensors", folder / "plain.safetensors", {}, {.plain = true}); });
  EXPECT_NE(error.find("would turn 1048576 bytes into 2202009600"), std::string::npos);
}

TEST_F(PlainOutput, IsOnlyForSafetensors) {
  EXPECT_THROW((void)save_to_bytes(state, {.format = "json", .plain = true}), InvalidInput);
  EXPECT_THROW((void)save_to_bytes(state, {.version = "1", .plain = true}), InvalidInput);
}

TEST_F(PlainOutput, NeverReplacesItsInputWithLess) {
  const ScratchFolder folder;
  const auto path = folder / "a.safetensors";
  for (const std::string& file : {std::string(text_of(saved)), rewritten("{", " {")}) {
    write_text(path, file);
    EXPECT_THROW(convert(path, path, {.recover = true}, {.plain = true}), InvalidInput);
    EXPECT_EQ(read_text(path), file);
  }
  save(arrays, path);
  convert(path, path, {.recover = true}, {.plain = true});
  EXPECT_FALSE(verify(path).checksummed);
}

TEST_F(PlainOutput, IsTheWayOutThatARefusalNames) {
  for (const std::string& file : {rewritten(R"({"modelkeep.checksum")", R"({"k":"vw","modelkeep.checksum")"),
                                  rewritten(R"("net.a":{)", R"( "net.a":{)")}) {
    EXPECT_NE(error_of<CorruptFile>([&] { return load_text(file); }).find("`modelkeep convert --plain`"),
              std::string::npos);
    warnings.clear();
    EXPECT_EQ(recover(file).fields().at("tensors").record(), arrays);
    EXPECT_EQ(warnings, std::vector<std::string>{"the header was rewritten by another program or is damaged, "
                                                 "so names, dtypes, shapes and metadata are "
                                                 "unverified; the data of 2 of 2 arrays has the checksum "
                                                 "that modelkeep stored; values other than arrays "
                                                 "are not recovered"});
  }
}

TEST_F(PlainOutput, NamesEachArrayThatItCannotVouchFor) {
  std::string file = rewritten(R"("net.a":{)", R"("new":{)");
  file.back() ^= 1;
  (void)recover(file);
  EXPECT_NE(
      warnings.at(0).find(R"(0 of 2 arrays has the checksum that modelkeep stored; unverified, as changed, )"
                          R"(added, moved or damaged: "new" and "net.b"; no longer in the file: "net.a")"),
      std::string::npos)
      << warnings.at(0);
}

TEST_F(PlainOutput, NeverPassesDamageInSilence) {
  EXPECT_EQ(recover(std::string(text_of(saved))).fields(), state.fields());
  EXPECT_TRUE(warnings.empty());
  for (std::size_t bit = 0; bit < 8 * saved.size(); ++bit) {
    std::string file(text_of(saved));
    file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << (bit % 8)));
    warnings.clear();
    try {
      (void)recover(file);
    } catch (const Error&) {
      continue;
    }
    ASSERT_EQ(warnings.size(), 1U) << bit;
    ASSERT_LT(bit / 8, 8 + header_of(saved).size()) << "damaged data under a sound header must be refused";
  }
}

}  // namespace
}  // namespace modelkeep::testing
