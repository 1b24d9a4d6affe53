#include "formats/pickle/unknown_globals.h"

#include <algorithm>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::pickle {
namespace {

std::string would_have_run(const Translator& translator) {
  const std::vector<std::string> names = translator.unknown_globals();
  return names.empty() ? "" : "; loading it in Python would run or import " + listing(names, "and");
}

}  // namespace

void name_globals_on_failure(const Translator& translator, FunctionRef<void()> read) {
  try {
    read();
  } catch (const CorruptFile& error) {
    throw CorruptFile(error.problem() + would_have_run(translator), error.place());
  } catch (const UnsupportedFormat& error) {
    throw UnsupportedFormat(error.problem() + would_have_run(translator), error.place());
  }
}

std::vector<std::string> report_unknown_globals(const Translator& translator, const Source& source) {
  std::vector<std::string> names = translator.unknown_globals();
  if (!names.empty()) warn_about(source, "not run, and kept as inert data: " + listing(names, "and"));
  return names;
}

std::string describe_globals_in(const Source& source) {
  Bytes start(std::min(source.size(), 4 * arrays::mebibyte));
  source.read_at(0, start);
  Graph graph;
  ByteReader reader(start);
  try {
    while (reader.remaining() > 0) graph.read(reader);
  } catch (const Error& error) {
    // What was read before the fault is still worth telling.
    if (error.category() == ErrorCategory::cancelled) throw;
  }
  return would_have_run(Translator(graph));
}

}  // namespace modelkeep::pickle
