#include "formats/format.h"

#include "core/text.h"

namespace modelkeep {

const std::vector<Format>& all_formats() {
  static const std::vector<Format> formats = {
#ifdef HAVE_safetensors_format
      safetensors_format(),
#endif
#ifdef HAVE_rclib_format
      rclib_format(),
#endif
#ifdef HAVE_rustyml_network_format
      rustyml_network_format(),
#endif
#ifdef HAVE_rustyml_format
      rustyml_format(),
#endif
#ifdef HAVE_grx_format
      grx_format(),
#endif
#ifdef HAVE_json_format
      json_format(),
#endif
#ifdef HAVE_csv_format
      csv_format(),
#endif
  };
  return formats;
}

Match match_magic(const Source& source, std::string_view magic) {
  const std::string_view head = text_of(source.head()).substr(0, magic.size());
  return magic.starts_with(head) ? Match::certain : Match::no;
}

std::string origin_text(const Model& model, std::string_view name) {
  const Value* origin = model.fields().find("origin");
  const Value* value =
      origin != nullptr && origin->type() == ValueType::record ? origin->record().find(name) : nullptr;
  return value != nullptr && value->type() == ValueType::text ? value->text() : std::string();
}

}  // namespace modelkeep
