#pragma once

#include "api/page/html.h"
#include "formats/contents.h"
#include "models/sketch/sketch.h"

// The drawn parts of a model's page. Each is empty if there is nothing to draw.
namespace modelkeep::page {

[[nodiscard]] Html draw_diagram(const sketch::Diagram& diagram);
[[nodiscard]] Html draw_bars(const std::vector<sketch::Bars>& charts);
/// The way of a row through the steps of a model that has parts.
[[nodiscard]] sketch::Diagram flow_of(const sketch::Sketch& model);
/// Every tensor with its statistics and histogram. It reads all of them.
[[nodiscard]] Html draw_tensors(const Contents& contents);

}  // namespace modelkeep::page
