// Files of many small arrays are read by quicker means, which must judge every file as the general ones do.

#include <gtest/gtest.h>

#include "by_hand.h"
#include "formats/safetensors/compact_header.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

/// The file as it is saved again, or the error.
std::string verdict_on(const std::string& file) {
  try {
    return std::string(text_of(save_to_bytes(load_text(file, {.format = "safetensors"}))));
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(CompactHeader, JudgesEveryChangedHeaderAsTheJsonParserDoes) {
  const std::string entries = R"("é":{"dtype":"U8","shape":[1,2],"data_offsets":[0,2]},)"
                              R"("_metadata__":{"dtype":"I8","shape":[],"data_offsets":[2,3]}})";
  const auto is_compact = [](const std::string& header) {
    const auto parts = safetensors::split_header(header);
    return parts && safetensors::scan_entries(parts->entries, [](safetensors::StatedEntry&) {});
  };
  for (const std::string& header : {"{" + entries, R"({"__metadata__":{"k":"{\"v},"},)" + entries}) {
    // Only a space is padding to the quick way, while to JSON a line feed is too.
    ASSERT_TRUE(is_compact(header + ' '));
    ASSERT_FALSE(is_compact(header + '\n'));
    for (std::size_t at = 0; at < header.size(); ++at) {
      for (const std::string text : {"", "0", "3", "-", ".", ",", "\"", "\\", "}", "]", "_", " ", "\t",
                                     "\xff", "99999999999999999999"}) {
        for (const std::size_t removed : {0, 1}) {
          const std::string changed = std::string(header).replace(at, removed, text);
          const std::string quick = verdict_on(container(changed + ' ', "abc"));
          const std::string general = verdict_on(container(changed + '\n', "abc"));
          // In an unclosed text the line feed is itself a fault, which the parser words in its own way.
          if (general.find("not a JSON object") == std::string::npos ||
              quick.find("not a JSON object") == std::string::npos) {
            ASSERT_EQ(quick, general) << changed;
          }
        }
      }
    }
  }
}

Record many_arrays() {
  Record arrays;
  for (int i = 0; i < 2000; ++i) {
    const std::string name = "layers." + std::to_string(i) + ".weight";
    if (i % 3 == 0) {
      arrays.set(name, std::vector<std::uint8_t>(1 + (i % 5), static_cast<std::uint8_t>(i)));
    } else {
      arrays.set(name, std::vector<double>(i % 700, i));
    }
  }
  return arrays;
}

TEST(ManyArrays, LoadWholeWhetherOrNotAFieldNeedsItsValues) {
  for (const Record& fields :
       {many_arrays(), many_arrays().set("words", std::vector<std::string>{"a", "bc"})}) {
    const Bytes file = save_to_bytes(Model("record", fields));
    for (const std::size_t threads : {1, 3})
      EXPECT_TRUE(load(file, {.work = {.threads = threads}}).fields() == fields);
  }
}

TEST(ManyArrays, AreEachChecked) {
  const Bytes file = save_to_bytes(Model("record", many_arrays()));
  for (const std::size_t at : {8 + header_of(file).size(), file.size() / 2, file.size() - 1}) {
    Bytes damaged = file;
    damaged[at] ^= std::byte{4};
    EXPECT_NE(error_of<CorruptFile>([&] { return load(damaged); }).find("damaged: expected checksum"),
              std::string::npos);
  }
}

}  // namespace
}  // namespace modelkeep::testing
