#include "core/text.h"
#include "io/byte_reader.h"
#include "io/byte_writer.h"
#include "io/json.h"
#include "support/checks.h"

namespace modelkeep {
namespace {

using namespace std::string_view_literals;
using testing::error_of;

TEST(ByteWriter, WritesBothByteOrdersAndKeepsLargeBlocksInSequence) {
  MemorySink sink;
  ByteWriter writer(sink);
  const std::string block(100'000, 'x');
  writer.write(std::uint16_t{0x0102});
  writer.put(bytes_of(block));
  writer.write(std::uint16_t{0x0102}, std::endian::big);
  writer.flush();
  EXPECT_EQ(text_of(std::move(sink).take()), "\x02\x01" + block + "\x01\x02");
}

TEST(ByteReader, NamesTheOffsetAndPathOfABadField) {
  ByteReader reader(bytes_of("\x00\x05\x07"sv));
  EXPECT_EQ(reader.read<std::uint16_t>("count", std::endian::big), 5);
  const auto scope = reader.enter("layers", 2);
  bool flag = false;
  EXPECT_EQ(error_of<CorruptFile>([&] { reader.flag("bias", flag); }),
            "byte 2: layers[2].bias: expected 0 or 1, found 7");
}

TEST(ByteReader, RefusesSizesBeyondTheBytesLeftBeforeAllocating) {
  ByteReader reader(bytes_of("12345678"));
  const std::size_t huge = std::size_t{1} << 40U;
  EXPECT_EQ(error_of<CorruptFile>([&] { return reader.read_tensor("w", DType::f64, {huge}); }),
            "byte 0: w: the file is cut off: expected 8796093022208 more bytes, found 8 bytes");
  EXPECT_THROW(reader.read_tensor("w", DType::f64, {huge, huge}), CorruptFile);
  EXPECT_THROW(reader.take("w", std::uint64_t{1} << 61U, 8), CorruptFile);
  EXPECT_EQ(error_of<CorruptFile>([&] { reader.expect_end(); }),
            "byte 0: expected the end of the file, found 8 more bytes");
}

TEST(Json, KeepsOrderAndIntegersAndRefusesRepeatedKeysAndDeepNesting) {
  EXPECT_EQ(parse_json(R"({"b": [1, 2.5, null], "a": 18446744073709551615})"),
            Value(Record{{"b", List{1, 2.5, Value()}}, {"a", ~std::uint64_t{0}}}));
  EXPECT_EQ(error_of<InvalidInput>([] { return parse_json(R"({"a": 1, "a": 2})"); }),
            "the JSON repeats the key \"a\"");
  EXPECT_THROW((void)parse_json(std::string(100'000, '[') + std::string(100'000, ']')), InvalidInput);
}

}  // namespace
}  // namespace modelkeep
