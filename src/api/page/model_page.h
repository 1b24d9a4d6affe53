#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/summary/wording.h"
#include "formats/contents.h"

namespace modelkeep::page {

/// The page of `inspect --html`. The summary is that of the contents, all of whose tensors are read.
[[nodiscard]] std::string model_page(std::string_view file, const summary::Summary& summary,
                                     const Contents& contents, const std::vector<summary::Fact>& file_facts);

/// The summary alone, as a piece of someone else's page.
[[nodiscard]] std::string summary_fragment(const summary::Summary& summary);

}  // namespace modelkeep::page
